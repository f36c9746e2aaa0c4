/* The real writer and the real drain as threads of one process, on one mapping of each file, which
 * is the only way in which ThreadSanitizer can see both ends. Prints how many events arrived. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collectors/core/process.h"
#include "record_writers.h"
#include "tracer/recorder/state.h"
#include "tracer/session/session_folder.h"

enum {
	THREADS = 3,
	EVENTS = 200 * 1000,
	MAX_FILES = 64,
};

static pthread_barrier_t all_have_rings;
static atomic_int finished;

void *__real_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset);

/* The table's atomics are relaxed, so that they hide no missing order in the product. */
void *__wrap_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset)
{
	static struct {
		_Atomic ino_t inode;
		void *_Atomic memory;
	} known[MAX_FILES];
	static atomic_int count;
	struct stat status = {0};

	fstat(file, &status);
	for (int index = 0; status.st_ino && index < MAX_FILES; index++)
		if (atomic_load_explicit(&known[index].inode, memory_order_relaxed) ==
		    status.st_ino)
			return atomic_load_explicit(&known[index].memory, memory_order_relaxed);

	void *memory = __real_mmap(address, bytes, protection, flags, file, offset);

	if (bytes < sizeof(struct ring) || !(flags & MAP_SHARED))
		return memory;

	int index = atomic_fetch_add_explicit(&count, 1, memory_order_relaxed);

	atomic_store_explicit(&known[index].memory, memory, memory_order_relaxed);
	atomic_store_explicit(&known[index].inode, status.st_ino, memory_order_relaxed);
	return memory;
}

int __wrap_munmap(void *address, size_t bytes)
{
	(void)address, (void)bytes;
	return 0;
}

static void *write_events(void *unused)
{
	char name[32];

	for (int index = 0; index < EVENTS; index++) {
		snprintf(name, sizeof(name), "range %d", index % 5000);
		event_end(record_nvtx_plain_push(TEXT(name)));
		if (!index)
			pthread_barrier_wait(&all_have_rings);
	}
	finished++;
	return unused;
}

static int race(void)
{
	struct recording recording = {.session_folder = program.session_folder};
	struct recorder recorder = {.recording = &recording, .session = program.session};
	pthread_t threads[THREADS];
	uint64_t events = 0;
	uint32_t moves = 0;

	log_queue_init(&recorder.log, "unused", 0);
	recorder.budget.check_at_bytes = INT64_MAX;
	pthread_barrier_init(&all_have_rings, NULL, THREADS + 1);
	for (int index = 0; index < THREADS; index++)
		pthread_create(&threads[index], NULL, write_events, NULL);
	pthread_barrier_wait(&all_have_rings);
	for (uint32_t stream = 1; stream <= THREADS; stream++)
		stream_open(&recorder, stream);
	for (bool is_last = false; !is_last; usleep(1000)) {
		is_last = finished == THREADS;
		vector_for_each(stream, &recorder.streams)
			stream_drain(&recorder, stream);
	}
	for (int index = 0; index < THREADS; index++) {
		pthread_join(threads[index], NULL);
		events += recorder.streams.items[index].serial;
		moves += recorder.streams.items[index].buffer.number;
	}
	printf("%llu\n", (unsigned long long)events);
	return moves < THREADS;
}

/* The collector joins a session as it is loaded, so the program starts itself again. */
int main(int argc, char *argv[])
{
	struct open_session open;
	int status = 1;

	if (argc < 1 || program.session)
		return race();
	if (session_create(&open) < 0)
		return 1;
	open.session->settings.ring_bytes = RING_MIN_BYTES;
	setenv(SESSION_VARIABLE, open.folder, 1);
	setenv(CHOICE_VARIABLE, "255:", 1);
	if (fork() == 0)
		execv(argv[0], argv);
	wait(&status);
	session_remove(&open);
	return status != 0;
}
