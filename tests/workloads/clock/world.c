/* The scheduler, the network and the clocks of the simulated hosts. */
#include "tests/workloads/clock/world.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "common/ticks.h"
#include "tracer/probes/stamped.h"

enum {
	STACK_BYTES = 64 * 1024,
	FIRST_ADDRESS = 0x0a000001,
	PORT = 4000,
	/* What Linux's default receive buffer holds. */
	MAX_WAITING = 256,
	CALL_NS = 5000,
	LEAST_TRIP_NS = 2000,
	TRIP_SPREAD_NS = 2000,
	FILE_SERVICE_NS = 20000,
	FILE_TRIP_NS = 200000,
};

struct datagram {
	struct datagram *next;
	int sender;
	int64_t arrival_ns;
	size_t size;
	char bytes[];
};

struct event {
	int64_t time_ns;
	struct host *host;
	struct datagram *datagram; /* NULL for an alarm */
};

struct host *running_host;
static struct host *all_hosts;
static int host_count;
static ucontext_t scheduler;
static VECTOR(struct event) heap;

int64_t world_draw(int64_t limit)
{
	return (random() << 31 | random()) % limit;
}

static void add_event(struct event event)
{
	size_t at = heap.count;

	(void)vector_push(&heap);
	for (; at && heap.items[(at - 1) / 2].time_ns > event.time_ns; at = (at - 1) / 2)
		heap.items[at] = heap.items[(at - 1) / 2];
	heap.items[at] = event;
}

static struct event take_event(void)
{
	struct event first = heap.items[0];
	struct event last = heap.items[--heap.count];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < heap.count; at = child) {
		child += child + 1 < heap.count &&
			 heap.items[child + 1].time_ns < heap.items[child].time_ns;
		if (last.time_ns <= heap.items[child].time_ns)
			break;
		heap.items[at] = heap.items[child];
	}
	heap.items[at] = last;
	return first;
}

static void sleep_until(int64_t time_ns, bool or_datagram)
{
	running_host->wake_ns = MAX(time_ns, running_host->now_ns);
	running_host->wakes_for_datagram = or_datagram;
	add_event((struct event){running_host->wake_ns, running_host, NULL});
	swapcontext(&running_host->context, &scheduler);
}

static void deliver(struct host *host, struct datagram *datagram)
{
	if (host->waiting == MAX_WAITING || host->finished_ns) {
		host->dropped_packets += !host->finished_ns;
		free(datagram);
		return;
	}
	*(host->waiting++ ? &host->last_waiting->next : &host->first_waiting) = datagram;
	host->last_waiting = datagram;
}

void world_run(struct host *hosts, int count, void (*life)(void))
{
	all_hosts = hosts;
	host_count = count;
	for (struct host *host = hosts; host < hosts + count; host++) {
		getcontext(&host->context);
		host->context.uc_stack = (stack_t){malloc(STACK_BYTES), 0, STACK_BYTES};
		host->context.uc_link = &scheduler;
		makecontext(&host->context, life, 0);
		host->wake_ns = host->start_ns;
		add_event((struct event){host->start_ns, host, NULL});
	}
	while (heap.count) {
		struct event event = take_event();
		struct host *host = event.host;

		if (host->is_killed && event.time_ns >= host->end_ns)
			host->finished_ns = host->end_ns;
		if (event.datagram)
			deliver(host, event.datagram);
		if (host->finished_ns ||
		    !(event.datagram ? host->wakes_for_datagram : event.time_ns == host->wake_ns))
			continue;
		running_host = host;
		host->now_ns = MAX(host->now_ns, event.time_ns);
		host->wake_ns = -1;
		swapcontext(&scheduler, &host->context);
		if (host->wake_ns < 0)
			host->finished_ns = host->now_ns;
	}
}

void world_use_file_server(void)
{
	static int64_t busy_until_ns;

	running_host->file_operations++;
	busy_until_ns = MAX(busy_until_ns, running_host->now_ns) + FILE_SERVICE_NS;
	sleep_until(busy_until_ns + FILE_TRIP_NS, false);
}

static int64_t own_time(int64_t true_ns)
{
	return running_host->offset_ns + true_ns + true_ns * running_host->drift_ppm / 1000000;
}

static struct in_addr address_of(int number)
{
	return (struct in_addr){htonl(FIRST_ADDRESS + (uint32_t)number)};
}

/* NOLINTBEGIN(misc-unused-parameters): the signatures are given. */

REPLACE(clock_gettime);
int simulated_clock_gettime(clockid_t clock, struct timespec *time)
{
	*time = timespec_from_ns(own_time(running_host->now_ns));
	return 0;
}

/* The prober waits for its socket, and for the order to stop. */
REPLACE(ppoll);
int simulated_ppoll(struct pollfd *waits, nfds_t count, const struct timespec *timeout,
		    const sigset_t *signals)
{
	struct host *host = running_host;
	int64_t until_ns = host->now_ns + timeout->tv_sec * NS_PER_S + timeout->tv_nsec;
	bool may_stop = waits[1].fd >= 0 && !host->is_killed;

	if (!host->waiting)
		sleep_until(may_stop ? MIN(until_ns, host->end_ns) : until_ns, true);
	waits[1].revents = may_stop && host->now_ns >= host->end_ns ? POLLIN : 0;
	return host->waiting || waits[1].revents;
}

REPLACE(getifaddrs);
int simulated_getifaddrs(struct ifaddrs **list)
{
	static struct sockaddr_in address = {.sin_family = AF_INET};
	static struct ifaddrs only = {.ifa_flags = IFF_UP, .ifa_addr = (void *)&address};

	address.sin_addr = address_of(running_host->number);
	*list = &only;
	return 0;
}

REPLACE(freeifaddrs);
void simulated_freeifaddrs(struct ifaddrs *list)
{
}

REPLACE(stamped_open);
bool simulated_stamped_open(struct stamped_socket *stamped)
{
	*stamped =
		(struct stamped_socket){.descriptor = -1, .port = PORT, .asked_for_stamps = true};
	return true;
}

REPLACE(stamped_send);
int64_t simulated_stamped_send(struct stamped_socket *stamped, const struct endpoint *to,
			       const void *data, size_t size)
{
	struct datagram *datagram = allocate(sizeof(*datagram) + size, 1);
	uint32_t receiver = ntohl(to->address.s6_addr32[3]) - FIRST_ADDRESS;

	if (receiver >= (uint32_t)host_count)
		abort();
	running_host->now_ns += CALL_NS;
	running_host->sent_packets++;
	datagram->sender = running_host->number;
	datagram->arrival_ns = running_host->now_ns + LEAST_TRIP_NS + world_draw(TRIP_SPREAD_NS);
	datagram->size = size;
	memcpy(datagram->bytes, data, size);
	add_event((struct event){datagram->arrival_ns, &all_hosts[receiver], datagram});
	return own_time(running_host->now_ns);
}

REPLACE(stamped_receive);
ssize_t simulated_stamped_receive(struct stamped_socket *stamped, void *data, size_t size,
				  struct endpoint *from, int64_t *arrival_ns)
{
	struct host *host = running_host;

	if (!host->waiting)
		return -1;
	sleep_until(host->now_ns + CALL_NS, false);

	AUTO_FREE struct datagram *datagram = host->first_waiting;

	host->first_waiting = datagram->next;
	host->waiting--;
	memcpy(data, datagram->bytes, MIN(size, datagram->size));
	*from = (struct endpoint){address_from_ipv4(address_of(datagram->sender)), PORT};
	*arrival_ns = own_time(datagram->arrival_ns);
	return (ssize_t)datagram->size;
}

/* NOLINTEND(misc-unused-parameters) */
