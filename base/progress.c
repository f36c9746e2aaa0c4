/* A thread draws the line, so that it moves even while SQLite sorts. */
#include "base/progress.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define ERASE_TO_END "\033[K"

enum {
	TICKS_PER_S = 4,
	QUIET_TICKS = 2,
	NS_PER_S = 1000 * 1000 * 1000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;
static pthread_t painter;
/* Under the lock. */
static const char *step; /* NULL while there is no painter */
static const char *latest_step = "";
static int64_t step_total;
static bool is_shown;
/* Only the driving thread writes it, and a stale value does no harm, so accesses are relaxed. */
static _Atomic int64_t step_done;

static int percent_done(void)
{
	int64_t done = atomic_load_explicit(&step_done, memory_order_relaxed);

	if (step_total <= 0)
		return -1;
	return done < step_total ? (int)(100.0 * (double)done / (double)step_total) : 100;
}

/* The cursor is left at the start, so that Ctrl-C and the prompt take the line's place. */
static void paint(int seconds)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	if (foreground > 0 && foreground != getpgrp())
		return;
	if (step_total > 0)
		dprintf(STDERR_FILENO, "trace: %s, %d%% (%d s)" ERASE_TO_END "\r", step,
			percent_done(), seconds);
	else
		dprintf(STDERR_FILENO, "trace: %s (%d s)" ERASE_TO_END "\r", step, seconds);
	is_shown = true;
}

static void *keep_painting(void *unused)
{
	pthread_mutex_lock(&lock);
	for (int tick = 0; step; tick++) {
		struct timespec next;

		if (tick >= QUIET_TICKS)
			paint(tick / TICKS_PER_S);
		clock_gettime(CLOCK_REALTIME, &next);
		next.tv_nsec += NS_PER_S / TICKS_PER_S;
		next.tv_sec += next.tv_nsec / NS_PER_S;
		next.tv_nsec %= NS_PER_S;
		pthread_cond_timedwait(&ended, &lock, &next);
	}
	pthread_mutex_unlock(&lock);
	return unused;
}

void progress_step(const char *what, int64_t total)
{
	pthread_mutex_lock(&lock);
	if (step ||
	    (isatty(STDERR_FILENO) && pthread_create(&painter, NULL, keep_painting, NULL) == 0))
		step = what;
	latest_step = what;
	step_total = total;
	atomic_store_explicit(&step_done, 0, memory_order_relaxed);
	pthread_mutex_unlock(&lock);
}

void progress_advance(int64_t amount)
{
	int64_t done = atomic_load_explicit(&step_done, memory_order_relaxed);

	atomic_store_explicit(&step_done, done + amount, memory_order_relaxed);
}

const char *progress_now(int *percent)
{
	pthread_mutex_lock(&lock);

	const char *what = latest_step;

	*percent = percent_done();
	pthread_mutex_unlock(&lock);
	return what;
}

void progress_end(void)
{
	pthread_mutex_lock(&lock);

	bool has_painter = step;

	step = NULL;
	pthread_cond_signal(&ended);
	pthread_mutex_unlock(&lock);
	if (has_painter)
		pthread_join(painter, NULL);
	progress_wipe();
}

void progress_wipe(void)
{
	pthread_mutex_lock(&lock);
	if (is_shown)
		dprintf(STDERR_FILENO, ERASE_TO_END);
	is_shown = false;
	pthread_mutex_unlock(&lock);
}
