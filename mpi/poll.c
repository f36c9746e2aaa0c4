/* Folds a loop of polls that find nothing. The loop has an event for each function that it calls,
 * with that function's count. The last of these events grows to the loop's end, so they do not
 * overlap and together have the loop's time.
 *
 * A program that computes between its polls is not waiting, and that time must not pass for MPI's.
 * So work ends a loop, while sleep or the loss of the CPU does not. */
#include "collectors/sites/call_paths.h"
#include "mpi/event.h"
#include "mpi/meanings.h"

enum {
	LOOP_FUNCTIONS = 4,
	/* How far the counts of a loop's earlier events may lag if the program is killed. */
	RECOUNT_POLLS = 1024,
	/* Reading the CPU clock is a system call, so it is done only this often: at most 0.1 ms. */
	CPU_CHECK_TICKS = 100 * 1000,
	WORK_NS = 200 * 1000,
};

struct loop_event {
	const struct call_info *info;
	event_ref event;
	uint64_t count;
	uint64_t start;
	uint64_t end;
};

static FAST_THREAD_LOCAL struct {
	/* A poll's event is written afterwards, unless a callback's call has to follow it. The
	 * owners are compared but never read, since an error handler may have jumped out. */
	const struct call *open_poll;
	const struct call_info *open_info;
	uint64_t open_start;
	const struct call *written_poll;
	event_ref written_event;

	struct loop_event loop[LOOP_FUNCTIONS];
	int loop_size;
	uint64_t checked_ticks;
	int64_t checked_cpu_ns;
} thread;

void poll_write_open(void)
{
	if (!thread.open_poll)
		return;
	thread.written_event = record_mpi_call_at(
		TEXT_CONSTANT(thread.open_info->profiling_name + 1), thread.open_start);
	thread.written_poll = thread.open_poll;
	thread.open_poll = NULL;
}

OUT_OF_LINE void poll_write_counts(void)
{
	call_thread.has_uncounted_polls = false;
	for (const struct loop_event *each = thread.loop; each + 1 < thread.loop + thread.loop_size;
	     each++)
		event_recount(each->event, each->count, each->end);
}

static void end_loop(void)
{
	if (call_thread.has_uncounted_polls)
		poll_write_counts();
	thread.loop_size = 0;
}

/* The loop's last event, if the thread has recorded nothing since. */
static struct loop_event *loop_tail(void)
{
	struct loop_event *tail = thread.loop_size ? &thread.loop[thread.loop_size - 1] : NULL;

	return tail && event_is_latest(tail->event) ? tail : NULL;
}

/* The CPU time since the check before. */
static OUT_OF_LINE int64_t check_cpu(uint64_t now)
{
	int64_t before_ns = thread.checked_cpu_ns;

	thread.checked_ticks = now;
	thread.checked_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return thread.checked_cpu_ns - before_ns;
}

void before_poll(struct call *call)
{
	const struct loop_event *tail = loop_tail();
	uint64_t now = capture_is_on() ? ticks_now() : 0;

	if (!now || !tail || (now - tail->end > CPU_CHECK_TICKS && check_cpu(now) > WORK_NS))
		end_loop();
	call->poll_start = now;
	thread.open_poll = now ? call : NULL;
	thread.open_info = call->info;
	thread.open_start = now;
}

/* Counts the call in the loop, if that has an event for its function. */
static bool fold(const struct call *call, struct loop_event *tail, uint64_t now)
{
	struct loop_event *own = tail;

	while (own > thread.loop && own->info != call->info)
		own--;
	if (own->info != call->info)
		return false;
	own->count++;
	tail->end = now;
	event_fold(tail->event, tail->count, now);
	call_thread.has_uncounted_polls |= own != tail;
	if (own != tail && own->count % RECOUNT_POLLS == 0)
		poll_write_counts();
	return true;
}

static void begin_late(struct call *call)
{
	call_begun(call, record_mpi_call_at(TEXT_CONSTANT(call_name(call)), call->poll_start));
	path_begin_call(call->event, PATH_PLACE(call->info));
}

static void join_loop(struct call *call)
{
	struct loop_event *tail = loop_tail();
	uint64_t now = ticks_now();

	if (!tail || !fold(call, tail, now)) {
		if (!tail || thread.loop_size == LOOP_FUNCTIONS)
			end_loop();
		begin_late(call);
		thread.loop[thread.loop_size++] =
			(struct loop_event){call->info, call->event, 1, call->poll_start, now};
	}
	if (now - thread.checked_ticks <= CPU_CHECK_TICKS)
		return;
	check_cpu(now);
	tail = loop_tail();
	if (tail && tail->info == call->info && tail->count > 1 &&
	    path_is_due_during(tail->start, now))
		path_record(tail->event, NULL);
}

void poll_end(struct call *call, bool has_found)
{
	thread.open_poll = NULL;
	if (!call->poll_start)
		return;
	if (unlikely(thread.written_poll == call)) {
		thread.written_poll = NULL;
		call_begun(call, thread.written_event);
	} else if (has_found || !call_succeeded(call) || mpi.keeps_polls) {
		begin_late(call);
	} else {
		join_loop(call);
	}
}

void abandon_poll(struct call *call)
{
	poll_end(call, true);
}

void after_poll(struct call *call, word answer)
{
	poll_end(call, call_flag(call, answer));
}
