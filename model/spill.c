#include "model/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/scratch.h"

enum {
	WATCH_PERIOD_US = 10 * 1000,
};

struct mapping {
	void *address;
	size_t bytes;
};

struct spill {
	size_t resident_bytes;
	pthread_t watcher;
	atomic_bool is_over;
	bool has_warned;
	pthread_mutex_t lock; /* of `mappings` */
	VECTOR(struct mapping) mappings;
};

/* The third number of /proc/self/statm counts the resident pages of files. */
static size_t resident_file_bytes(int statm)
{
	char text[128] = "";
	char *at = text;
	size_t pages = 0;

	if (pread(statm, text, sizeof(text) - 1, 0) > 0)
		for (int field = 0; field < 3; field++)
			pages = strtoul(at, &at, 10);
	return pages * (size_t)getpagesize();
}

/* A shared mapping loses nothing by MADV_DONTNEED: its pages stay in the file. */
static void *watch(void *context)
{
	struct spill *spill = context;
	int statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);

	for (; statm >= 0 && !spill->is_over; usleep(WATCH_PERIOD_US)) {
		if (resident_file_bytes(statm) <= spill->resident_bytes)
			continue;
		pthread_mutex_lock(&spill->lock);
		vector_for_each(mapping, &spill->mappings)
			madvise(mapping->address, mapping->bytes, MADV_DONTNEED);
		pthread_mutex_unlock(&spill->lock);
	}
	if (statm >= 0)
		close(statm);
	return NULL;
}

struct spill *spill_begin(size_t resident_bytes)
{
	struct spill *spill = allocate(1, sizeof(*spill));

	spill->resident_bytes = resident_bytes;
	pthread_mutex_init(&spill->lock, NULL);
	errno = pthread_create(&spill->watcher, NULL, watch, spill);
	if (errno == 0)
		return spill;
	say("warning: cannot start a thread (%m), so the analysis is done in memory");
	free(spill);
	return NULL;
}

void spill_end(struct spill *spill)
{
	if (!spill)
		return;
	spill->is_over = true;
	pthread_join(spill->watcher, NULL);
	free(spill->mappings.items);
	free(spill);
}

void *spill_allocate(struct spill *spill, size_t count, size_t size)
{
	if (!spill || !count)
		return allocate(count, size);

	const char *folder = scratch_map_folder();
	struct mapping mapping = {scratch_map(folder, count * size), count * size};

	if (!mapping.address) {
		if (!spill->has_warned)
			say("warning: cannot make a file in %s (%m), so the analysis takes more memory; "
			    "set TMPDIR to a local disk",
			    folder);
		spill->has_warned = true;
		return allocate(count, size);
	}
	/* Reading ahead would make pages resident in far larger pieces. */
	madvise(mapping.address, mapping.bytes, MADV_RANDOM);
	pthread_mutex_lock(&spill->lock);
	*vector_push(&spill->mappings) = mapping;
	pthread_mutex_unlock(&spill->lock);
	return mapping.address;
}

void spill_free(struct spill *spill, void *array)
{
	for (size_t index = 0; spill && index < spill->mappings.count; index++) {
		struct mapping *mapping = &spill->mappings.items[index];

		if (mapping->address != array)
			continue;
		pthread_mutex_lock(&spill->lock);
		munmap(array, mapping->bytes);
		*mapping = spill->mappings.items[--spill->mappings.count];
		pthread_mutex_unlock(&spill->lock);
		return;
	}
	free(array);
}
