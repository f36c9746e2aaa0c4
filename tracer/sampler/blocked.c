/* Wall time is cut into periods, with one look in each at a moment that seems random, so that no
 * loop of the program keeps step with it. A thread that is found asleep gets the whole period.
 * Every task picks the same moments: see ns_to_next_beat().
 *
 * A thread is looked at in only one of several periods, picked at random, if it has long been idle
 * or long been running, or is one of many. That look then stands for all of them, so sums stay
 * unbiased. Each block of a few periods has one that all such threads of all tasks pick, so that
 * the samplers wake seldom, and together. Looks that find the same sleep are added up into one row.
 */
#include "tracer/sampler/blocked.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "common/hash.h"
#include "tracer/sampler/blocked_unwind.h"
#include "tracer/sampler/naming.h"
#include "tracer/sampler/outlet.h"
#include "tracer/sampler/python_frames.h"
#include "tracer/sampler/watched.h"

/* How old the latest row of a main thread's sleep may be. The other threads take turns. */
#define ROW_PERIOD_NS NS_PER_S
#define MOMENT_NS NS_PER_MS

enum {
	/* A look stands for at most this part of the time that the thread has been idle, or
	 * running. */
	IDLE_SHARE = 16,
	MOST_IDLE_PERIODS = 2 * NS_PER_S / LOOK_PERIOD_NS,
	/* A main thread, or one that runs, has a look in each block. Waking is most of what the
	 * sampler costs. */
	BLOCK_PERIODS = 4,
	ACTIVE_THREADS_A_LOOK = 8,
	READ_TRIES = 2,
	LOOKS_A_PYTHON_STACK = ROW_PERIOD_NS / 2 / LOOK_PERIOD_NS,
	/* Reading the mappings again takes at most this part of the time. */
	REREAD_SHARE_IF_CUT = 500,
	REREAD_SHARE = 5000,
};

static bool is_started;
static bool has_perf;
static int64_t wall_lead_ns; /* over host_ns(), at the latest look */
static int64_t next_period;  /* since 1970 */
static int64_t look;	     /* how many moments have passed */
static int64_t resumed_look;
static int64_t due_look; /* the first that any thread needs */

static int64_t moment_in(int64_t period)
{
	return period * LOOK_PERIOD_NS + (int64_t)(hash_word(0, (uint64_t)period) % LOOK_PERIOD_NS);
}

static int64_t first_period_after(int64_t wall_ns)
{
	int64_t period = wall_ns / LOOK_PERIOD_NS;

	return period + (moment_in(period) <= wall_ns);
}

static int64_t period_of(int64_t any_look)
{
	return next_period + any_look - look - 1;
}

static int64_t shared_look_in_block_of(int64_t any_look)
{
	int64_t period = period_of(any_look);
	uint64_t chance = hash_word(1, (uint64_t)(period / BLOCK_PERIODS));

	return any_look - period % BLOCK_PERIODS + (int64_t)(chance % BLOCK_PERIODS);
}

static int64_t next_shared_look(void)
{
	int64_t shared = shared_look_in_block_of(look);

	return shared > look ? shared : shared_look_in_block_of(look + BLOCK_PERIODS);
}

static void write_row(struct watched_process *process, struct watched_thread *thread)
{
	static struct callers callers;
	struct thread_history *history = &thread->history;

	if (!history->unwritten_ns)
		return;
	callers.is_whole = history->is_whole;
	callers.count = 0;
	vector_for_each(place, &history->places)
		callers.places[callers.count++] = *place;
	naming_add(&(struct sighting){.ticks = history->seen_ticks,
				      .pid = (uint32_t)process->space.pid,
				      .is_blocked = true,
				      .earlier_ns = history->written_ns,
				      .sample = {.tid = thread->own_tid,
						 .period_ns = history->unwritten_ns}},
		   &callers);
	history->written_ns += history->unwritten_ns;
	history->unwritten_ns = 0;
}

static void end_sleep(struct watched_process *process, struct watched_thread *thread)
{
	write_row(process, thread);
	thread->history.hash = 0;
	thread->history.written_ns = 0;
}

static bool is_main(const struct watched_process *process, const struct watched_thread *thread)
{
	return thread->tid == process->space.pid;
}

/* A sleep's rows double in length, so that a kill of the sampler loses at most half of it. */
static void add_to_sleep(struct watched_process *process, struct watched_thread *thread,
			 int64_t period_ns, uint64_t ticks)
{
	struct thread_history *history = &thread->history;
	int64_t longest_ns =
		ROW_PERIOD_NS * (is_main(process, thread) ? 1 : (int64_t)process->threads.count);

	history->seen_ticks = ticks;
	history->unwritten_ns += period_ns;
	if (history->unwritten_ns >= MIN(history->written_ns, longest_ns))
		write_row(process, thread);
}

static bool is_older(const struct space *space, int64_t share)
{
	return host_ns() - space->read_ns > share * space->read_cost_ns;
}

static void find_callers(struct watched_process *process, const struct whereabouts *where,
			 struct callers *callers)
{
	struct space *space = &process->space;

	if (is_older(space, REREAD_SHARE))
		space_read(space);
	remote_begin(space->pid);
	unwind_blocked(space, where, callers);
	if (callers->is_whole || !((callers->met_unmapped && !process->has_stray_pc) ||
				   is_older(space, REREAD_SHARE_IF_CUT)))
		return;
	space_read(space);
	unwind_blocked(space, where, callers);
	process->has_stray_pc = callers->met_unmapped;
}

static bool are_same(const struct run_times *one, const struct run_times *other)
{
	return one->runs == other->runs && one->cpu_ns == other->cpu_ns;
}

/* Begins a sleep, unless the thread ran while its stack was read. */
static bool read_sleep(struct watched_process *process, struct watched_thread *thread,
		       const struct whereabouts *where)
{
	static struct callers callers;
	struct thread_history *history = &thread->history;

	find_callers(process, where, &callers);
	if (remote_was_refused()) {
		watched_give_up(process);
		return false;
	}
	python_frames_add_to_sleep(&process->space, thread->own_tid, &callers);
	if (watched_whereabouts(process, thread).hash != where->hash)
		return false;

	struct run_times after = watched_run_times(process, thread);

	if (!are_same(&after, &history->times))
		return false;
	history->hash = where->hash;
	history->is_whole = callers.is_whole;
	history->places.count = 0;
	for (uint32_t index = 0; index < callers.count; index++)
		*vector_push(&history->places) = callers.places[index];
	return true;
}

/* A library's helper thread wakes now and then for a moment. It stays idle, or it would have the
 * sampler wake in every period. */
static bool is_back_in_its_sleep(const struct watched_process *process,
				 const struct watched_thread *thread,
				 const struct whereabouts *where, const struct run_times *before)
{
	const struct thread_history *history = &thread->history;

	return !is_main(process, thread) && where->state == THREAD_BLOCKED &&
	       where->hash == history->hash && before->runs &&
	       history->times.cpu_ns - before->cpu_ns < MOMENT_NS;
}

/* Returns whether the thread is asleep, with the stack that its history has. */
static bool find_sleep(struct watched_process *process, struct watched_thread *thread)
{
	struct thread_history *history = &thread->history;

	for (int try = 0; try < READ_TRIES; try++) {
		struct whereabouts where = watched_whereabouts(process, thread);
		struct run_times before = history->times;

		/* The files of a thread that is ending belong to root. */
		if (where.error == EPERM && watched_has_memory(process, thread))
			watched_give_up(process);
		if (where.state == THREAD_BLOCKED)
			history->times = watched_run_times(process, thread);
		if (where.state == THREAD_BLOCKED && where.hash == history->hash && before.runs &&
		    are_same(&before, &history->times))
			return true;
		if (!is_back_in_its_sleep(process, thread, &where, &before))
			history->active_look = look;
		end_sleep(process, thread);
		if (where.state != THREAD_BLOCKED)
			return false;
		if (read_sleep(process, thread, &where))
			return true;
	}
	return false;
}

static int64_t periods_for(const struct watched_process *process,
			   const struct watched_thread *thread)
{
	int64_t by_idleness =
		MIN((look - thread->history.active_look) / IDLE_SHARE, MOST_IDLE_PERIODS);
	int64_t by_crowd = process->active_threads / ACTIVE_THREADS_A_LOOK;
	int64_t by_running = (look - thread->history.asleep_look) / IDLE_SHARE;
	int64_t by_steadiness = MAX(MIN(MAX(by_idleness, by_running), BLOCK_PERIODS), 1);

	return is_main(process, thread) ? by_steadiness
					: MAX(MAX(by_idleness, by_crowd), by_steadiness);
}

static void plan_next_look(const struct watched_process *process, struct watched_thread *thread)
{
	struct thread_history *history = &thread->history;
	int64_t periods = periods_for(process, thread);
	int64_t chance = (int64_t)(hash_word((uint64_t)look, (uint64_t)thread->tid) >> 1);
	int64_t first = MAX(history->last_look, look) + 1;
	int64_t into_block = period_of(first) % BLOCK_PERIODS;

	if (periods >= BLOCK_PERIODS)
		periods =
			into_block ? BLOCK_PERIODS - into_block : periods - periods % BLOCK_PERIODS;
	history->covered_look = first - 1;
	history->last_look = history->covered_look + periods;
	history->due_look = first + chance % periods;
	if (periods >= BLOCK_PERIODS)
		history->due_look = shared_look_in_block_of(history->due_look);
}

/* Without perf, Python's frames are all that can be had of a running thread. */
static void look_at_python(struct watched_process *process, struct watched_thread *thread,
			   uint64_t ticks)
{
	static struct callers callers;

	if (look < thread->history.python_look || process->is_hidden)
		return;
	thread->history.python_look = look + LOOKS_A_PYTHON_STACK;
	if (is_older(&process->space, REREAD_SHARE))
		space_read(&process->space);
	if (python_frames_alone(&process->space, thread->own_tid, &callers))
		naming_add(&(struct sighting){.ticks = ticks,
					      .pid = (uint32_t)process->space.pid,
					      .is_python_alone = true,
					      .sample.tid = thread->own_tid},
			   &callers);
}

static void look_at(struct watched_process *process, struct watched_thread *thread,
		    int64_t previous_look, uint64_t ticks)
{
	struct thread_history *history = &thread->history;
	int64_t from = history->covered_look ? MAX(history->covered_look, resumed_look)
					     : MAX(previous_look, look - 2);
	int64_t period_ns = (MAX(history->last_look, look) - from) * LOOK_PERIOD_NS;
	int64_t planned_ns = (history->last_look - from) * LOOK_PERIOD_NS;
	struct run_times before = history->times;

	if (!history->covered_look)
		history->asleep_look = look;
	if (find_sleep(process, thread)) {
		int64_t awake_ns = history->times.cpu_ns - before.cpu_ns + history->times.ready_ns -
				   before.ready_ns;

		/* After the sampler was itself held up for long, one look proves little. */
		if (period_ns - planned_ns > ROW_PERIOD_NS && history->covered_look)
			period_ns = MAX(period_ns - awake_ns, MAX(planned_ns, LOOK_PERIOD_NS));
		add_to_sleep(process, thread, period_ns, ticks);
		history->asleep_look = look;
	} else if (!has_perf) {
		look_at_python(process, thread, ticks);
	}
	plan_next_look(process, thread);
}

static void look_at_process(struct watched_process *process, int64_t previous_look)
{
	uint64_t ticks = outlet_ticks(outlet_read_clock());
	int64_t active_threads = 0;

	vector_for_each(thread, &process->threads) {
		const struct thread_history *history = &thread->history;

		if (look >= history->due_look && !process->is_hidden)
			look_at(process, thread, previous_look, ticks);
		if (!process->is_hidden)
			due_look = MIN(due_look, history->due_look);
		active_threads += history->written_ns <= ROW_PERIOD_NS / 4;
	}
	process->active_threads = active_threads;
}

void blocked_start(const struct session *session, bool has_samples)
{
	is_started = true;
	has_perf = has_samples;
	wall_lead_ns = clock_ns(CLOCK_REALTIME) - host_ns();
	next_period = first_period_after(host_ns() + wall_lead_ns);
	watched_start(session, end_sleep);
}

int64_t blocked_ns_to_look(void)
{
	int64_t period = period_of(MAX(due_look, look + 1));

	return is_started ? MAX(moment_in(period) - host_ns() - wall_lead_ns, 0) : INT64_MAX;
}

/* How many moments have passed since the last call. That goes by the host's clock, since the wall
 * clock may have been set meanwhile; the next moments then follow the new setting. */
static int64_t count_moments(void)
{
	const int64_t period_ns = LOOK_PERIOD_NS;
	int64_t now_ns = host_ns();
	int64_t lead_ns = clock_ns(CLOCK_REALTIME) - now_ns;
	int64_t moments = MAX(first_period_after(now_ns + wall_lead_ns) - next_period, 0);

	next_period += moments + llround((double)(lead_ns - wall_lead_ns) / (double)period_ns);
	wall_lead_ns = lead_ns;
	return moments;
}

void blocked_look(void)
{
	int64_t previous_look = look;

	look += is_started ? count_moments() : 0;
	if (look == previous_look)
		return;

	bool is_capturing = outlet_is_capturing();
	process_list *processes = watched_update();

	due_look = is_capturing && processes->count ? next_shared_look() : look + 1;
	vector_for_each(process, processes) {
		if (is_capturing)
			look_at_process(process, previous_look);
		else
			vector_for_each(thread, &process->threads)
				end_sleep(process, thread);
	}
	resumed_look = is_capturing ? resumed_look : look;
}

void blocked_finish(void)
{
	watched_finish();
}
