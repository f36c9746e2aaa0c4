#include "collectors/core/thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collectors/core/process.h"

enum {
	/* Under `ulimit -v`, a process's larger buffers get this part of the limit. */
	ADDRESS_SPACE_PARTS = 32,
};

static pthread_key_t writer_key;
static bool has_writer_key;

FAST_THREAD_LOCAL bool thread_is_making_buffer;

static void block_signals(sigset_t *saved)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, saved);
}

/* A signal handler that records must not find the lock held by its own thread. */
static void lock_process(sigset_t *saved)
{
	block_signals(saved);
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

struct interruptions {
	sigset_t blocked;
	int cancel_state;
};

static void begin_making_buffer(struct interruptions *saved)
{
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved->cancel_state);
	block_signals(&saved->blocked);
	thread_is_making_buffer = true;
}

static void end_making_buffer(const struct interruptions *saved)
{
	int saved_errno = errno;

	thread_is_making_buffer = false;
	pthread_sigmask(SIG_SETMASK, &saved->blocked, NULL);
	pthread_setcancelstate(saved->cancel_state, NULL);
	errno = saved_errno;
}

bool thread_create_ring(struct writer *writer)
{
	struct session *session = program.session;
	struct interruptions saved;

	if (writer->ring_failed || atomic_load(&session->recorder_gone))
		return false;
	begin_making_buffer(&saved);

	struct ring *ring = ring_create(session, program.session_folder, process_image(),
					program.sources & SOURCE_BIT(SOURCE_OSRT));

	end_making_buffer(&saved);
	if (!ring) {
		writer->ring_failed = true;
		trace_core_note(SEVERITY_ERROR, "no-buffer", RECORD_NULL,
				"a thread got no buffer in /dev/shm or in $TMPDIR (%m), and ran "
				"untraced; free space there, or raise `ulimit -v`");
		return false;
	}
	if (!process->first_stream)
		process->first_stream = ring->stream; /* after a raw clone */
	writer->ring = ring;
	writer->buffer = ring_first_buffer(ring);
	writer->last_event = event_ref_make(ring->stream, 0);
	return true;
}

static bool leaves_address_space(uint64_t capacity)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_AS, &limit) != 0 ||
	       (process->grown_words + capacity) * sizeof(uint64_t) <=
		       limit.rlim_cur / ADDRESS_SPACE_PARTS;
}

bool thread_grow_ring(struct writer *writer, uint32_t words, bool is_needed)
{
	struct session *session = program.session;
	uint64_t before = writer->buffer.mask + 1;
	uint64_t capacity = ring_next_capacity(session, &writer->buffer, words);
	struct interruptions saved;

	if (!capacity || atomic_load(&session->recorder_gone) ||
	    (!is_needed && host_ns() < writer->retry_growth_ns))
		return false;
	begin_making_buffer(&saved);

	bool has_grown =
		(is_needed || leaves_address_space(capacity)) &&
		ring_grow(session, program.session_folder, writer->ring, &writer->buffer, capacity);

	end_making_buffer(&saved);
	if (has_grown)
		process->grown_words += capacity - before;
	writer->retry_growth_ns = has_grown ? 0 : host_ns() + NS_PER_S;
	return has_grown;
}
