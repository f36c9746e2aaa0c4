#include "collectors/core/capture_range.h"

#include <signal.h>
#include <unistd.h>

#include "collectors/core/process.h"

/* Each opening and each closing adds one, so it is odd inside a range. */
static _Atomic int64_t switches;

static bool switch_capture(enum capture_trigger trigger, bool opens)
{
	const struct capture_settings *settings = &program.session->settings.capture;
	int64_t seen = switches;

	if (trigger != settings->trigger || seen % 2 == opens ||
	    (settings->most_ranges && seen / 2 >= settings->most_ranges) ||
	    !atomic_compare_exchange_strong(&switches, &seen, seen + 1))
		return false;
	trace_core_record(FACT_CAPTURE_SWITCH(.opens = opens));
	capture_pause(PAUSED_OUTSIDE_RANGE, !opens);
	program.session->open_ranges += opens ? 1 : -1;
	return true;
}

bool trace_core_range_opens(enum capture_trigger trigger)
{
	if (!program.is_traced || !switch_capture(trigger, true))
		return false;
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
	if (settings->capture.shuts_down && settings->kill_signal &&
	    switches / 2 == settings->capture.most_ranges) {
		process_prepare_end();
		kill(getpid(), settings->kill_signal);
	}
}
