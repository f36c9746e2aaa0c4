#include "tracer/sampler/node.h"

#include <unistd.h>

#include "tracer/sampler/background.h"
#include "tracer/sampler/claim.h"
#include "tracer/sampler/outlet.h"

#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define USUAL_INTERVAL_NS NS_PER_S

enum {
	/* An interval is this many times the cost of a reading, or more. */
	COST_FACTOR = 100,
	/* It grows with the run, from the shortest to the usual, to keep a long report small. */
	AGE_FACTOR = 100,
	CLAIM_RETRY_MS = 100,
	FIRST_RETRY_MS = 2,
};

static const char *run_folder;
static struct background watcher;

static void watch(void)
{
	struct interval interval = {0};
	int64_t first_ns = host_ns();
	bool is_last = false;

	core_use_start();
	for (;;) {
		int64_t cost_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);

		interval.start = interval.end;
		interval.end_ns = outlet_read_clock();
		interval.end = outlet_ticks(interval.end_ns);
		interval.is_kept = outlet_is_capturing();
		counters_read(&interval);
		core_use_read(&interval);
		cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
		if (is_last)
			break;

		int64_t length_ns = (interval.end_ns - first_ns) / AGE_FACTOR;

		length_ns = length_ns < SHORTEST_INTERVAL_NS ? SHORTEST_INTERVAL_NS : length_ns;
		length_ns = length_ns > USUAL_INTERVAL_NS ? USUAL_INTERVAL_NS : length_ns;
		length_ns = length_ns < cost_ns * COST_FACTOR ? cost_ns * COST_FACTOR : length_ns;

		int64_t beat_ns = host_ns() + ns_to_next_beat(SHORTEST_INTERVAL_NS);
		int64_t more_beats = (length_ns - 1) / SHORTEST_INTERVAL_NS;

		is_last = core_use_wait(watcher.stop, beat_ns + more_beats * SHORTEST_INTERVAL_NS);
	}
	core_use_finish();
}

static void *claim_and_watch(void *unused)
{
	int claim = claim_new();

	if (claim < 0) {
		outlet_note(
			SEVERITY_WARNING, "no-node-counters", RECORD_NULL,
			"the node is not watched: the tasks cannot agree on who does it without a Unix socket (%m)");
		return unused;
	}
	for (int wait_ms = FIRST_RETRY_MS;
	     !outlet_is_open() || !claim_take(claim, run_folder, "node");
	     wait_ms = wait_ms < CLAIM_RETRY_MS / 2 ? 2 * wait_ms : CLAIM_RETRY_MS)
		if (!background_sleep(&watcher, wait_ms))
			return unused;
	watch();
	close(claim);
	return unused;
}

void node_start(const char *folder)
{
	run_folder = folder;
	background_start(&watcher, claim_and_watch);
}

void node_finish(void)
{
	background_finish(&watcher);
}
