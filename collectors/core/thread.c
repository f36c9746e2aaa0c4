#include "collectors/core/thread.h"

#include <signal.h>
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

bool thread_create_ring(struct writer *writer)
{
	struct session *session = program.session;
	int cancel_state;

	if (writer->ring_failed || atomic_load(&session->recorder_gone))
		return false;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

	struct ring *ring = session_create_ring(session, program.session_folder, process_image());

	pthread_setcancelstate(cancel_state, NULL);
	if (!ring) {
		writer->ring_failed = true;
		trace_core_note(SEVERITY_ERROR, "no-buffer", RECORD_NULL,
				"a thread got no buffer in /dev/shm (%m), and ran untraced; free "
				"space there, or lower --buffer-size");
		return false;
	}
	if (!process->first_stream)
		process->first_stream = ring->stream; /* after a raw clone */
	writer->ring = ring;
	writer->mask = ring->capacity - 1;
	writer->last_event = event_ref_make(ring->stream, 0);
	writer->wake_at = ring->capacity / 4;
	return true;
}
