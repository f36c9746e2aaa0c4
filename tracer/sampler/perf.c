#include "tracer/sampler/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/ticks.h"
#include "report/clock/domain.h"

enum {
	MIN_BUFFER_BYTES = 64 * 1024,
	GROWN_SPARE_BYTES = 512 * 1024,
	MAX_BUFFER_BYTES = 4 * 1024 * 1024,
	MAX_RECORD_BYTES = 64 * 1024,
	SMALL_RECORD_BYTES = 256, /* a context switch, or a sample without its stack */
	SPARE_SIGNAL = SIGIO,
	SAMPLE_SIGNAL = SIGURG,
	READ_FORMAT_LOST = 1 << 4, /* PERF_FORMAT_LOST, since Linux 6.0 */
};

/* First in a sample, and last in any other record. */
struct identity {
	uint32_t pid;
	uint32_t tid;
	int64_t host_ns;
};

/* A record's time is the kernel's own, which a time namespace does not shift. */
static int64_t shift_ns;

__attribute__((constructor)) static void read_shift(void)
{
	struct timespec shift = clock_domain_shift();

	shift_ns = shift.tv_sec * NS_PER_S + shift.tv_nsec;
}

static size_t page_bytes(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

/* The kernel wakes us when it is half full. */
static bool map_buffer(struct perf_buffer *buffer, size_t bytes)
{
	size_t least = buffer->is_spare ? page_bytes() : MIN_BUFFER_BYTES;

	for (; bytes >= least; bytes /= 2) {
		void *page = mmap(NULL, page_bytes() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
				  buffer->descriptor, 0);

		if (page != MAP_FAILED) {
			buffer->page = page;
			buffer->data_bytes = bytes;
			return true;
		}
	}
	buffer->page = NULL;
	return false;
}

static int open_event(struct perf_event_attr *attributes, pid_t pid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_add(struct perf_set *set, struct perf_event_attr attributes, pid_t pid, int cpu,
	     size_t buffer_bytes)
{
	attributes.size = sizeof(attributes);
	attributes.type = PERF_TYPE_SOFTWARE;
	attributes.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attributes.sample_id_all = 1;
	attributes.use_clockid = 1;
	attributes.clockid = CLOCK_MONOTONIC_RAW;
	attributes.read_format = READ_FORMAT_LOST;

	struct perf_buffer buffer = {
		.cpu = cpu,
		.descriptor = open_event(&attributes, pid, cpu),
		.is_spare = buffer_bytes < MIN_BUFFER_BYTES,
		.record_bytes = attributes.sample_stack_user + SMALL_RECORD_BYTES,
	};

	if (buffer.descriptor < 0 && errno == EINVAL) {
		attributes.read_format = 0;
		buffer.descriptor = open_event(&attributes, pid, cpu);
	}
	if (buffer.descriptor < 0)
		return -errno;
	if (!map_buffer(&buffer, buffer_bytes)) {
		close(buffer.descriptor);
		return -ENOMEM;
	}
	*vector_push(&set->buffers) = buffer;
	set->period_ns = (int64_t)attributes.sample_period;
	return 0;
}

/* Has each of an event's samples raise a signal, which every thread blocks. 0 is for none. */
static bool signal_samples(struct perf_set *set, int event, int number)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SPARE_SIGNAL);
	sigaddset(&signals, SAMPLE_SIGNAL);
	set->alarm = set->alarm ?: signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	return set->alarm >= 0 && fcntl(event, F_SETOWN, getpid()) == 0 &&
	       fcntl(event, F_SETSIG, number) == 0 &&
	       fcntl(event, F_SETFL, number ? O_ASYNC : 0) == 0;
}

/* A sample that does not fit wakes no poll, but it does raise a signal. */
int perf_add_spare(struct perf_set *set, struct perf_event_attr attributes, pid_t pid, int cpu)
{
	int result = perf_add(set, attributes, pid, cpu, page_bytes());

	if (result < 0)
		return result;
	return signal_samples(set, set->buffers.items[set->buffers.count - 1].descriptor,
			      SPARE_SIGNAL)
		       ? 0
		       : -errno;
}

void perf_wake_at_samples(struct perf_set *set, bool wakes)
{
	if (set->wakes_at_samples == wakes)
		return;
	set->wakes_at_samples = wakes;
	vector_for_each(buffer, &set->buffers)
		if (!buffer->is_spare)
			signal_samples(set, buffer->descriptor, wakes ? SAMPLE_SIGNAL : 0);
}

/* The kernel wakes us whenever another half of the buffer has been written, even if we have read it
 * all. That would be off the beat, so a buffer is not watched if it surely holds what may come. */
static bool may_overflow(const struct perf_set *set, const struct perf_buffer *buffer,
			 int64_t timeout_ns)
{
	return !set->period_ns || buffer->other_bytes > buffer->data_bytes / 32 ||
	       (size_t)(timeout_ns / set->period_ns + 1) >
		       buffer->data_bytes * 2 / 3 / buffer->record_bytes;
}

bool perf_wait(struct perf_set *set, int other, int64_t timeout_ns)
{
	struct timespec timeout = timespec_from_ns(timeout_ns);
	struct pollfd waits[set->buffers.count + 2];
	nfds_t count = 0;

	waits[count++] = (struct pollfd){.fd = other, .events = POLLIN};
	waits[count++] = (struct pollfd){.fd = set->alarm ?: -1, .events = POLLIN};
	vector_for_each(buffer, &set->buffers)
		if (may_overflow(set, buffer, timeout_ns))
			waits[count++] =
				(struct pollfd){.fd = buffer->descriptor, .events = POLLIN};
	ppoll(waits, count, &timeout, NULL);
	/* Once all that was watched has ended, the events never block again. */
	if (count > 2 && waits[2].revents & POLLHUP)
		ppoll(waits, 1, &timeout, NULL);
	return waits[0].revents;
}

static void copy_out(const struct perf_buffer *buffer, uint64_t position, void *to, size_t bytes)
{
	const char *data = (const char *)buffer->page + buffer->page->data_offset;
	size_t start = position & (buffer->data_bytes - 1);
	size_t first = bytes < buffer->data_bytes - start ? bytes : buffer->data_bytes - start;

	memcpy(to, data + start, first);
	memcpy((char *)to + first, data, bytes - first);
}

/* Headers are aligned, and so never wrap. */
static const struct perf_event_header *next_header(const struct perf_buffer *buffer)
{
	const struct perf_event_mmap_page *page = buffer->page;

	return (const void *)((const char *)page + page->data_offset +
			      (page->data_tail & (buffer->data_bytes - 1)));
}

static struct identity next_identity(const struct perf_buffer *buffer)
{
	struct identity identity = {.host_ns = INT64_MAX};

	if (!buffer->page || buffer->page->data_tail == buffer->head)
		return identity;

	const struct perf_event_header *header = next_header(buffer);
	size_t at = header->type == PERF_RECORD_SAMPLE ? sizeof(*header)
						       : header->size - sizeof(identity);

	copy_out(buffer, buffer->page->data_tail + at, &identity, sizeof(identity));
	identity.host_ns += shift_ns;
	return identity;
}

static void count_lost(struct perf_set *set, struct perf_buffer *buffer, int64_t records)
{
	buffer->lost_records += records;
	set->lost_records += records;
	set->lost_in_spares += buffer->is_spare ? records : 0;
}

static void take_next(struct perf_set *set, struct perf_buffer *buffer, struct identity identity,
		      void (*take)(const struct perf_record *record))
{
	static _Thread_local uint64_t whole[MAX_RECORD_BYTES / sizeof(uint64_t)];
	const struct perf_event_header *header = next_header(buffer);
	uint64_t tail = buffer->page->data_tail;

	if ((tail & (buffer->data_bytes - 1)) + header->size > buffer->data_bytes) {
		copy_out(buffer, tail, whole, header->size);
		header = (const void *)whole;
	}

	const char *body = (const char *)(header + 1) +
			   (header->type == PERF_RECORD_SAMPLE ? sizeof(identity) : 0);

	if (header->type != PERF_RECORD_SAMPLE)
		buffer->other_bytes += header->size;
	if (header->type == PERF_RECORD_LOST) {
		count_lost(set, buffer, ((const int64_t *)body)[1]);
		buffer->must_grow = true;
	}
	take(&(struct perf_record){header, body, buffer->cpu, identity.pid, identity.tid,
				   identity.host_ns});
	/* The kernel reads the tail before it writes over what we have read. */
	__atomic_store_n(&buffer->page->data_tail, tail + header->size, __ATOMIC_RELEASE);
}

/* Pairs with the kernel's barrier: the records before the head are whole. */
static uint64_t head_of(const struct perf_buffer *buffer)
{
	return buffer->page ? __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE) : 0;
}

static void note_head(struct perf_buffer *buffer)
{
	uint64_t head = head_of(buffer);

	if (head != buffer->head && buffer->page) {
		uint64_t used_bytes = head - buffer->page->data_tail;
		size_t usual_bytes = buffer->is_spare ? SMALL_RECORD_BYTES : buffer->record_bytes;

		buffer->was_full = used_bytes + usual_bytes > buffer->data_bytes;
		buffer->must_grow |= buffer->is_spare && used_bytes >= buffer->data_bytes / 2;
	}
	buffer->head = head;
	buffer->other_bytes = 0;
}

struct event_count {
	int64_t cpu_ns; /* of the whole tree on this core; 0 without samples */
	int64_t lost;	/* -1 before Linux 6.0 */
};

static struct event_count count_of(const struct perf_buffer *buffer)
{
	struct event_count count = {0, -1};

	return read(buffer->descriptor, &count, sizeof(count)) > 0 ? count
								   : (struct event_count){0, -1};
}

/* The kernel tells of a loss with the next record that fits, so not of one at a buffer's end. */
static void count_untold_losses(struct perf_set *set, struct perf_buffer *buffer)
{
	struct event_count count = count_of(buffer);
	int64_t untold = buffer->was_full;

	if (count.lost >= 0)
		untold = count.lost - buffer->lost_records;
	else if (buffer->is_spare && buffer->record_bytes > buffer->data_bytes && set->period_ns)
		untold += count.cpu_ns / set->period_ns - buffer->lost_records;
	count_lost(set, buffer, untold > 0 ? untold : 0);
	buffer->was_full = false;
}

/* Only an empty one, since its records go with it. */
static void enlarge(struct perf_set *set, struct perf_buffer *buffer)
{
	size_t bytes = buffer->is_spare ? GROWN_SPARE_BYTES : 4 * buffer->data_bytes;

	if (!buffer->page || buffer->data_bytes >= MAX_BUFFER_BYTES ||
	    head_of(buffer) != buffer->page->data_tail)
		return;
	buffer->must_grow = false;
	munmap(buffer->page, page_bytes() + buffer->data_bytes);
	count_untold_losses(set, buffer);
	map_buffer(buffer, bytes < MAX_BUFFER_BYTES ? bytes : MAX_BUFFER_BYTES);
	/* One that the limit on locked memory keeps small would wake us for each sample. */
	if (buffer->is_spare)
		signal_samples(set, buffer->descriptor, set->wakes_at_samples ? SAMPLE_SIGNAL : 0);
	buffer->is_spare = buffer->data_bytes < MIN_BUFFER_BYTES;
}

static void check_spares(struct perf_set *set)
{
	struct signalfd_siginfo signals[2] = {0};

	if (set->alarm <= 0 || read(set->alarm, signals, sizeof(signals)) <= 0 ||
	    (signals[0].ssi_signo != SPARE_SIGNAL && signals[1].ssi_signo != SPARE_SIGNAL))
		return;
	vector_for_each(buffer, &set->buffers)
		if (buffer->is_spare && count_of(buffer).cpu_ns > set->period_ns / 2)
			buffer->must_grow = true;
}

void perf_read(struct perf_set *set, int64_t until_ns,
	       void (*take)(const struct perf_record *record))
{
	struct {
		struct perf_buffer *buffer;
		struct identity next;
	} busy[set->buffers.count + 1];
	size_t count = 0;

	vector_for_each(buffer, &set->buffers) {
		note_head(buffer);
		busy[count].buffer = buffer;
		busy[count].next = next_identity(buffer);
		count += busy[count].next.host_ns <= until_ns;
	}
	while (count) {
		size_t first = 0;

		for (size_t index = 1; index < count; index++)
			if (busy[index].next.host_ns < busy[first].next.host_ns)
				first = index;
		take_next(set, busy[first].buffer, busy[first].next, take);
		busy[first].next = next_identity(busy[first].buffer);
		if (busy[first].next.host_ns > until_ns)
			busy[first] = busy[--count];
	}
	check_spares(set);
	vector_for_each(buffer, &set->buffers)
		if (buffer->must_grow)
			enlarge(set, buffer);
}

void perf_close(struct perf_set *set)
{
	vector_for_each(buffer, &set->buffers) {
		if (buffer->page)
			munmap(buffer->page, page_bytes() + buffer->data_bytes);
		count_untold_losses(set, buffer);
		close(buffer->descriptor);
	}
	set->buffers.count = 0;
}
