#include "tracer/recorder/schedule.h"

#include <signal.h>
#include <sys/param.h>

#include "common/sources.h"
#include "tracer/session/session_folder.h"

/* The log holds up to a quarter more than --keep-last asks for, between trims. */
#define TRIMS_PER_WINDOW 4
/* How long a script may take to start its next launcher. One that is only half started when the
 * script dies is not waited for, and its tasks would run on. */
#define NEXT_LAUNCH_NS (200 * NS_PER_MS)

static void end_capture(struct schedule *schedule, struct recorder *recorder)
{
	atomic_fetch_or(&recorder->session->paused, PAUSED_FOR_GOOD);
	recorder_add(recorder, 0, FACT_CAPTURE_STOP(.reason = STOP_DURATION));
	schedule->has_ended = true;
	schedule->owes_kill = recorder->session->task_settings.kill_signal;
	schedule->launches_at_end = recorder->launches;
}

/* A launcher's tasks keep their own time, and its caller must not take them down early. A later
 * launch ends the wait, or a loop of launches would never be killed. */
static bool spares_launcher(struct schedule *schedule, const struct recorder *recorder)
{
	struct open_session open = {recorder->session, (char *)recorder->recording->session_folder};

	if (recorder->launches != schedule->launches_at_end)
		return false;
	if (session_running_launcher(&open))
		schedule->spared_until_ns = host_ns() + RECORDER_PERIOD_NS + NEXT_LAUNCH_NS;
	return host_ns() < schedule->spared_until_ns;
}

static void kill_programs(struct recorder *recorder)
{
	int signal_number = recorder->session->task_settings.kill_signal;
	pid_t command = atomic_load(&recorder->session->command_pid);

	notice_gone_images(recorder);
	/* First, or a script whose child has died would go on to its next line. */
	if (command > 0)
		kill(command, signal_number);
	vector_for_each(image, &recorder->images)
		if (image->pid != command)
			kill(image->pid, signal_number);
}

static void start_trim(struct recorder *recorder, int64_t cut_ns)
{
	if (cut_ns <= recorder->recording->start.host_ns)
		return;
	recorder->stalls.kept_since_ns = MAX(recorder->stalls.kept_since_ns, cut_ns);
	log_queue_trim(&recorder->log, recorder_ticks_at(recorder, cut_ns));
}

/* A trim learns of the saved windows from the log, and copies them all. */
static void trim_if_due(struct schedule *schedule, struct recorder *recorder, int64_t now_ns)
{
	const struct stalls *stalls = &recorder->stalls;

	if (now_ns < schedule->next_trim_ns ||
	    log_queue_status(&recorder->log).written_ticks < stalls->saved_ticks)
		return;
	schedule->next_trim_ns =
		now_ns +
		(recorder->session->settings.keep_last_ns + stalls->saved_ns) / TRIMS_PER_WINDOW;
	start_trim(recorder, now_ns - stalls_window_ns(recorder));
}

/* Once capture has stopped, trimming would only eat what was kept. */
static bool trims(const struct schedule *schedule, const struct recorder *recorder)
{
	return recorder->session->settings.keep_last_ns && !schedule->has_ended &&
	       !recorder->discarding_since_ns &&
	       !(*session_order_bits(recorder->session) & PAUSED_BY_ORDER) &&
	       !orders_hold_trims(recorder);
}

/* An inner `trace` may change the delay at any time, but capture that has ended stays off. */
static void follow_delay(struct schedule *schedule, struct recorder *recorder, bool is_over)
{
	struct session *session = recorder->session;

	if (schedule->has_ended)
		return;

	/* In this order: an inner `trace` counts its window before it clears the bit. */
	bool is_paused = session->paused & PAUSED_FOR_DELAY;
	bool is_overridden = session->inner_windows;

	schedule->has_begun = is_over;
	schedule->was_delayed |= session->task_settings.delay_ns || is_paused;
	schedule->was_overridden |= is_overridden;

	uint64_t ticks = ticks_read(session->use_counter);

	if (session->paused == PAUSED_FOR_DELAY && is_over)
		atomic_store(&session->opened_ticks, ticks);
	/* Every event reads this line, so it is written only for a change. */
	if (is_paused && is_over)
		atomic_fetch_and(&session->paused, ~(uint32_t)PAUSED_FOR_DELAY);
	else if (!is_paused && !is_over && !is_overridden)
		atomic_fetch_or(&session->paused, PAUSED_FOR_DELAY);
	else
		return;
	log_queue_add_fact(&recorder->log, 0, ticks,
			   FACT_WINDOW(.is_open = session_window_is_open(session)));
}

int64_t schedule_run(struct schedule *schedule, struct recorder *recorder)
{
	const struct settings *settings = &recorder->session->task_settings;
	int64_t begin_ns = recorder->recording->start.host_ns + settings->delay_ns;
	int64_t end_ns = begin_ns + settings->duration_ns;
	int64_t now_ns = host_ns();

	budget_scale(&recorder->budget, log_queue_take_trimmed_share(&recorder->log));
	follow_delay(schedule, recorder, now_ns >= begin_ns);
	if (!schedule->has_begun)
		return begin_ns;
	if (trims(schedule, recorder))
		trim_if_due(schedule, recorder, now_ns);
	if (settings->duration_ns && !schedule->has_ended) {
		if (now_ns < end_ns)
			return end_ns;
		end_capture(schedule, recorder);
	}
	if (schedule->owes_kill && !spares_launcher(schedule, recorder)) {
		schedule->owes_kill = false;
		kill_programs(recorder);
	}
	return INT64_MAX;
}

static void tell_of_delay(const struct schedule *schedule, struct recorder *recorder)
{
	if (schedule->has_begun || schedule->was_overridden)
		recorder_note(recorder, SEVERITY_INFO, RECORD_NULL, PAUSED_CODE,
			      "recording was off until --delay was over");
	else
		recorder_note(
			recorder, SEVERITY_WARNING, EVERY_SOURCE, "ended-before-delay",
			"the program ended before --delay was over, so nothing was recorded; give "
			"a shorter delay");
}

static void tell_of_range(struct recorder *recorder)
{
	bool was_reached = recorder->session->ranges_opened || recorder->launches;

	if (recorder->log.summary && was_reached)
		return;
	if (recorder->log.summary)
		recorder_note(
			recorder, SEVERITY_WARNING, RECORD_NULL, "only-totals",
			"there are only totals: the program never reached the cudaProfilerStart or "
			"the NVTX range that --capture-range waits for");
	else if (was_reached)
		recorder_note(recorder, SEVERITY_INFO, RECORD_NULL, PAUSED_CODE,
			      "recording was off outside the --capture-range");
	else
		recorder_note(
			recorder, SEVERITY_WARNING, EVERY_SOURCE, "range-never-opened",
			"nothing was recorded: the program never reached the cudaProfilerStart or "
			"the NVTX range that --capture-range waits for");
}

void schedule_finish(const struct schedule *schedule, struct recorder *recorder, int64_t ended_ns)
{
	if (trims(schedule, recorder) && log_queue_flush(&recorder->log)) {
		log_file_finish_trim(&recorder->log.file, true);
		start_trim(recorder, ended_ns - recorder->session->settings.keep_last_ns);
		log_file_finish_trim(&recorder->log.file, true);
	}
	if (schedule->was_delayed || recorder->session->task_settings.delay_ns)
		tell_of_delay(schedule, recorder);
	if (recorder->session->settings.capture.trigger != CAPTURE_ALWAYS)
		tell_of_range(recorder);
}
