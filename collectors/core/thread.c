#include "collectors/core/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collectors/core/process.h"

static pthread_key_t writer_key;
static bool has_writer_key;

/* A signal handler that records must not find the lock held by its own thread. */
static void lock_process(sigset_t *saved)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, saved);
	pthread_mutex_lock(&process->lock);
}

static void unlock_process(const sigset_t *saved)
{
	pthread_mutex_unlock(&process->lock);
	pthread_sigmask(SIG_SETMASK, saved, NULL);
}

static void on_thread_exit(void *value)
{
	struct writer *writer = value;
	sigset_t saved;

	if (writer != trace_core_writer)
		return; /* the parent's, from before a fork */
	lock_process(&saved);
	trace_core_writer = NULL;
	writer->busy = false;
	writer->announced = false;
	writer->limit = 0;
	writer->next_idle = process->idle_writers;
	process->idle_writers = writer;
	unlock_process(&saved);
}

void thread_take_writer(void)
{
	sigset_t saved;

	lock_process(&saved);
	if (!has_writer_key)
		has_writer_key = pthread_key_create(&writer_key, on_thread_exit) == 0;
	if (!process->first_stream)
		process->first_stream = atomic_load(&program.session->last_stream) + 1;

	struct writer *writer = process->idle_writers;

	if (writer)
		process->idle_writers = writer->next_idle;
	else
		writer = process_private_memory(sizeof(*writer));
	if (has_writer_key)
		pthread_setspecific(writer_key, writer);
	trace_core_writer = writer;
	unlock_process(&saved);
}

/* The file is allocated in full, or a store into it could raise SIGBUS. */
static struct ring *map_ring_file(const char *path, size_t bytes)
{
	struct rlimit size_limit;
	void *ring = MAP_FAILED;
	int result;

	/* Growing a file past the limit would raise SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &size_limit) == 0 && size_limit.rlim_cur < bytes) {
		errno = EFBIG;
		return NULL;
	}

	int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file < 0)
		return NULL;
	do
		result = posix_fallocate(file, 0, (off_t)bytes);
	while (result == EINTR);
	if (result == 0) {
		ring = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file,
			    0);
		result = errno;
	}
	close(file);
	if (ring != MAP_FAILED)
		return ring;
	unlink(path);
	errno = result;
	return NULL;
}

bool thread_create_ring(struct writer *writer)
{
	struct session *session = program.session;
	char path[NAME_MAX];
	int cancel_state;

	if (writer->ring_failed || atomic_load(&session->recorder_gone))
		return false;

	uint32_t stream = atomic_fetch_add(&session->last_stream, 1) + 1;
	uint64_t capacity = session->settings.ring_bytes / sizeof(uint64_t);

	snprintf(path, sizeof(path), "%s/" RING_FILE_PREFIX "%u", program.session_folder, stream);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

	struct ring *ring = map_ring_file(path, ring_file_bytes(capacity));

	pthread_setcancelstate(cancel_state, NULL);
	if (!ring) {
		writer->ring_failed = true;
		trace_core_note(SEVERITY_ERROR, "no-buffer", RECORD_NULL,
				"a thread got no buffer in /dev/shm (%m), and ran untraced; free "
				"space there, or lower --buffer-size");
		return false;
	}
	if (!process->first_stream)
		process->first_stream = stream; /* after a raw clone */
	ring->capacity = capacity;
	ring->stream = stream;
	ring->image = process_image();
	ring->magic = RING_MAGIC;
	writer->ring = ring;
	writer->mask = capacity - 1;
	writer->last_event = event_ref_make(stream, 0);
	writer->wake_at = capacity / 4;
	session_post(session, ring->image, FACT_RING_CREATED(.stream = stream));
	return true;
}
