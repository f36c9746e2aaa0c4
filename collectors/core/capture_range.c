#include "collectors/core/capture_range.h"

#include <signal.h>
#include <unistd.h>

#include "collectors/core/process.h"

/* The process's count of switches is odd inside a range of its own. */
static bool switch_capture(enum capture_trigger trigger, bool opens)
{
	const struct capture_settings *settings = &program.session->settings.capture;
	int64_t seen = process->range_switches;

	return trigger == settings->trigger && seen % 2 != opens &&
	       (!settings->most_ranges || seen / 2 < settings->most_ranges) &&
	       atomic_compare_exchange_strong(&process->range_switches, &seen, seen + 1);
}

static void tell_summary(bool opens)
{
	struct session *session = program.session;

	if (!session->settings.summary)
		return;

	/* An opening needs room for its closing too. */
	if (session->range_switches[(session->range_switch_count + opens) % RANGE_SWITCHES]) {
		if (opens)
			session->has_missed_range = true;
		return;
	}

	uint32_t number = session->range_switch_count++;

	session->range_switches[number % RANGE_SWITCHES] = ticks_now() << 1 | opens;
	if (number % (RANGE_SWITCHES / 4) == 0) {
		session->callers = UINT64_MAX; /* with no caller, it would not look */
		session_wake_recorder(session);
	}
}

/* The end of an inner `trace` may have closed the range already. */
static void count_range_off(void)
{
	int32_t open = program.session->open_ranges;

	while (open > 0 &&
	       !atomic_compare_exchange_weak(&program.session->open_ranges, &open, open - 1))
		;
	if (open > 0)
		trace_core_record(FACT_OPEN_RANGES(.change = -1));
	if (open == 1)
		tell_summary(false);
}

bool trace_core_range_opens(enum capture_trigger trigger)
{
	if (!program.is_traced || !switch_capture(trigger, true))
		return false;
	trace_core_record(FACT_OPEN_RANGES(.change = 1));
	if (!program.session->open_ranges++)
		tell_summary(true);
	program.session->ranges_opened++;
	return true;
}

void trace_core_range_closes(enum capture_trigger trigger)
{
	if (!program.is_traced)
		return;

	const struct settings *settings = &program.session->settings;

	if (settings->capture.stays_on || !switch_capture(trigger, false))
		return;
	count_range_off();
	if (settings->capture.shuts_down && settings->kill_signal &&
	    process->range_switches / 2 == settings->capture.most_ranges) {
		process_prepare_end();
		kill(getpid(), settings->kill_signal);
	}
}
