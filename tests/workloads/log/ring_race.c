/* The real writer and the real drain as threads of one process, on one mapping of each ring, which
 * is the only way in which ThreadSanitizer can see both ends. Prints how many events arrived. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "collectors/core/process.h"
#include "record_writers.h"
#include "tracer/recorder/state.h"
#include "tracer/session/session_folder.h"

enum {
	THREADS = 3,
	EVENTS = 200 * 1000,
};

static pthread_barrier_t all_have_rings;
static atomic_int finished;

static void *write_events(void *stream)
{
	char name[32];

	for (int index = 0; index < EVENTS; index++) {
		snprintf(name, sizeof(name), "range %d", index % 5000);
		event_end(record_nvtx_plain_push(TEXT(name)));
		if (index)
			continue;

		struct ring *ring = trace_core_writer->ring;

		*(struct stream *)stream = (struct stream){
			.ring = ring, .capacity = ring->capacity, .number = ring->stream};
		pthread_barrier_wait(&all_have_rings);
	}
	finished++;
	return NULL;
}

static int race(void)
{
	static struct stream streams[THREADS];
	struct recorder recorder = {.session = program.session};
	pthread_t threads[THREADS];
	uint64_t events = 0;

	log_file_init(&recorder.log, "unused");
	recorder.budget.check_at_bytes = INT64_MAX;
	pthread_barrier_init(&all_have_rings, NULL, THREADS + 1);
	for (int index = 0; index < THREADS; index++)
		pthread_create(&threads[index], NULL, write_events, &streams[index]);
	pthread_barrier_wait(&all_have_rings);
	for (bool is_last = false; !is_last; usleep(100)) {
		is_last = finished == THREADS;
		for (int index = 0; index < THREADS; index++)
			stream_drain(&recorder, &streams[index]);
	}
	for (int index = 0; index < THREADS; index++) {
		pthread_join(threads[index], NULL);
		events += streams[index].serial;
	}
	printf("%llu\n", (unsigned long long)events);
	return 0;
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
	remove_tree(open.folder);
	return status != 0;
}
