/* crowd FOLDER HOSTS LENGTH_MS SPREAD_MS KILL_MS: runs the product's prober on simulated hosts,
 * which start within SPREAD_MS and end likewise. Host 0 is a little earlier, so it becomes the
 * reference; it is killed at KILL_MS, unless that is 0. The address files are real files in FOLDER.
 *
 * Prints a line for each measurement, and then one for each host. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "report/clock/domain.h"
#include "tests/workloads/clock/world.h"
#include "tracer/probes/address_file.h"
#include "tracer/probes/prober_lock.h"
#include "tracer/probes/probes.h"

static const char *folder;

/* NOLINTBEGIN(misc-unused-parameters): the signatures are given. */

/* The prober's thread is the host's coroutine. */
REPLACE(pthread_create);
int simulated_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			     void *(*function)(void *), void *argument)
{
	function(argument);
	return 0;
}

REPLACE(eventfd);
int simulated_eventfd(unsigned count, int flags)
{
	return INT_MAX;
}

REPLACE(prober_lock_acquire);
bool simulated_prober_lock_acquire(struct host_group *lock, uint64_t name, struct session *session,
				   int stop)
{
	*lock = (struct host_group){.listener = -1};
	return true;
}

REPLACE(clock_domain_name);
char *simulated_clock_domain_name(void)
{
	return format_text("host%d", running_host->number);
}

REPLACE(session_post);
void simulated_session_post(struct session *session, uint32_t image, struct fact fact)
{
	const struct record_clock_probe *probe = fact.fields;

	printf("probe %d %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
	       running_host->number, probe->peer, probe->sent_ns, probe->arrived_ns,
	       probe->answered_ns, probe->returned_ns);
}

REPLACE(mkdir);
int simulated_mkdir(const char *path, mode_t mode)
{
	world_use_file_server();
	return real_mkdir(path, mode);
}

REPLACE(address_file_read);
enum address_file_state simulated_address_file_read(const char *in, int slot,
						    struct address_file *contact)
{
	world_use_file_server();
	return real_address_file_read(in, slot, contact);
}

REPLACE(address_file_publish);
bool simulated_address_file_publish(const char *in, int slot, const struct address_file *contact)
{
	world_use_file_server();
	return real_address_file_publish(in, slot, contact);
}

REPLACE(address_file_withdraw);
void simulated_address_file_withdraw(const char *in, int slot, const struct address_file *contact)
{
	world_use_file_server();
	world_use_file_server();
	real_address_file_withdraw(in, slot, contact);
}

/* NOLINTEND(misc-unused-parameters) */

static void life(void)
{
	static struct session session;

	clock_probes_start(&session, folder);
}

int main(int argc, char *argv[])
{
	if (argc != 6)
		return 2;

	int count = (int)strtol(argv[2], NULL, 10);
	int64_t length_ns = strtol(argv[3], NULL, 10) * NS_PER_MS;
	int64_t spread_ns = strtol(argv[4], NULL, 10) * NS_PER_MS + 1;
	int64_t kill_ns = strtol(argv[5], NULL, 10) * NS_PER_MS;
	AUTO_FREE struct host *hosts = allocate((size_t)count, sizeof(*hosts));

	folder = argv[1];
	for (int number = 0; number < count; number++)
		hosts[number] = (struct host){
			.number = number,
			.start_ns = number ? NS_PER_US + world_draw(spread_ns) : 0,
			.end_ns = length_ns + world_draw(spread_ns),
			.offset_ns = world_draw(1000000 * NS_PER_S),
			.drift_ppm = world_draw(201) - 100,
		};
	if (kill_ns) {
		hosts->is_killed = true;
		hosts->end_ns = kill_ns;
	}
	world_run(hosts, count, life);
	for (const struct host *host = hosts; host < hosts + count; host++)
		printf("host %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64
		       " %" PRId64 " %" PRId64 "\n",
		       host->start_ns, host->end_ns, host->offset_ns, host->drift_ppm,
		       host->sent_packets, host->dropped_packets, host->file_operations,
		       host->finished_ns - host->end_ns);
	return 0;
}
