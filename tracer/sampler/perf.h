/* One perf event on each of some cores, and their records in the order of their times. */
#pragma once

#include <linux/perf_event.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

struct perf_buffer {
	int cpu;
	int descriptor;
	struct perf_event_mmap_page *page;
	size_t data_bytes;
	uint64_t head;
	size_t record_bytes; /* of a usual record, at most */
	size_t other_bytes;  /* of the records other than samples, in the latest reading */
	int64_t lost_records;
	bool is_spare; /* only a page, which holds no sample with a stack */
	bool must_grow;
	bool was_full; /* when records last came. Before Linux 6.0, that counts as one lost at the
			  end */
};

/* All zeros is one without events. */
struct perf_set {
	VECTOR(struct perf_buffer) buffers;
	int64_t lost_records;
	int64_t lost_in_spares; /* a part of those */
	int64_t period_ns;
	bool wakes_at_samples;
	int alarm; /* readable after a sample that raises a signal; 0 if none does */
};

struct perf_record {
	const struct perf_event_header *header;
	const void *body; /* for a sample, what follows its pid, tid and time */
	int cpu;
	uint32_t pid; /* of the thread that was running */
	uint32_t tid;
	int64_t host_ns;
};

/* Adds the event for a process tree, or with a pid of -1 for all, on one core. The buffer is
 * smaller if the limit on locked memory demands it. Returns -errno on failure. */
int perf_add(struct perf_set *set, struct perf_event_attr attributes, pid_t pid, int cpu,
	     size_t buffer_bytes);

/* The same for a core on which the tree is not expected. Its buffer is the smallest there is, and
 * grows when the core comes into use. That loses the first samples there, which are counted. */
int perf_add_spare(struct perf_set *set, struct perf_event_attr attributes, pid_t pid, int cpu);

/* Whether perf_wait() returns at each sample. */
void perf_wake_at_samples(struct perf_set *set, bool wakes);

/* Sleeps until a buffer that might overflow is filling, `other` is readable, or the time is over.
 * Returns whether `other` is. */
bool perf_wait(struct perf_set *set, int other, int64_t timeout_ns);

/* Hands over the records up to a time that has passed. A buffer that overflowed is enlarged. */
void perf_read(struct perf_set *set, int64_t until_ns,
	       void (*take)(const struct perf_record *record));

/* Only after this is `lost_records` complete. */
void perf_close(struct perf_set *set);
