/* The recorder's loop. It sleeps until a ring is filling, a fact is posted or a period is over. */
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/lockstep.h"
#include "base/process.h"
#include "common/futex.h"
#include "common/sources.h"
#include "tracer/probes/probes.h"
#include "tracer/recorder/schedule.h"
#include "tracer/session/sampler_control.h"

/* An idle task still shows that it was alive, for the length of a hang. */
#define HEARTBEAT_NS NS_PER_S

enum {
	WRITE_AT_BYTES = 512 * 1024,
};

static void add_clock_pair(struct recorder *recorder, struct clock_reading reading)
{
	log_queue_add_fact(&recorder->log, 0, reading.ticks,
			   FACT_CLOCK_PAIR(.host_ns = reading.host_ns, .wall_ns = reading.wall_ns));
}

static void add_cost(struct recorder *recorder)
{
	recorder_add(recorder, 0,
		     FACT_COST(.tick_read_ns = tick_read_ns(recorder->session->use_counter),
			       .recorder_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID)));
}

static void add_opening_facts(struct recorder *recorder)
{
	struct record_task task = recorder->recording->task;

	log_queue_add_fact(&recorder->log, 0, recorder->recording->start.ticks,
			   FACT_AT_TASK(&task));
	add_clock_pair(recorder, recorder->recording->start);
	log_queue_add_fact(&recorder->log, 0, recorder->recording->start.ticks,
			   FACT_WINDOW(.is_open = session_window_is_open(recorder->session)));
	if (!session_window_is_open(recorder->session))
		recorder_add(recorder, 0, FACT_CATCHES_UP(.sources = SOURCE_BIT(SOURCE_MPI)));
	add_cost(recorder);
}

uint64_t recorder_ticks_at(const struct recorder *recorder, int64_t at_ns)
{
	struct clock_reading now = clock_reading_take(recorder->session->use_counter);
	double ns_per_tick = clock_ns_per_tick(recorder->recording->start, now);

	return now.ticks + (uint64_t)(int64_t)((double)(at_ns - now.host_ns) / ns_per_tick);
}

void recorder_discard_from_now(struct recorder *recorder, enum stop_reason reason)
{
	if (recorder->discarding_since_ns)
		return;
	recorder->discarding_since_ns = host_ns();
	recorder_add(recorder, 0, FACT_CAPTURE_STOP(.reason = reason));
}

void recorder_write(struct recorder *recorder)
{
	struct clock_reading now = clock_reading_take(recorder->session->use_counter);

	add_clock_pair(recorder, now);
	log_queue_submit(&recorder->log, now.ticks);
}

static void set_progress(struct recorder *recorder)
{
	struct clock_reading now = clock_reading_take(recorder->session->use_counter);
	struct failure_note progress = {
		.events = recorder->closed_events + (int64_t)recorder->session->ringless_events,
		.ticks = now.ticks,
		.host_ns = now.host_ns,
	};

	vector_for_each(stream, &recorder->streams)
		progress.events += stream_made_events(stream);
	log_queue_set_progress(&recorder->log, progress);
}

/* Whoever starts launchers outlives their steps, and so links those that never run together. */
static bool needs_probes(const struct recorder *recorder)
{
	return recorder->has_image || recorder->launches;
}

/* An inner `trace` may ask for it too, but totals need their streams from the start. */
static void start_summary(struct recorder *recorder)
{
	if (recorder->log.summary || recorder->refused_summary || !recorder->has_image ||
	    !recorder->session->settings.summary)
		return;
	recorder->refused_summary = recorder->closed_events;
	vector_for_each(stream, &recorder->streams)
		recorder->refused_summary |= stream->serial;
	if (!recorder->refused_summary)
		recorder->log.summary = summary_new(recorder->session, &recorder->log,
						    recorder->recording->start.ticks);
	else
		recorder_note(
			recorder, SEVERITY_WARNING, RECORD_NULL, "inner-trace",
			"an inner `trace` asked for --summary in a task that had events already, "
			"so all events are kept; give the option to the outer `trace`");
}

static void take_facts(struct recorder *recorder)
{
	bool had_log = recorder->log_is_wanted;
	bool had_probes = needs_probes(recorder);

	read_mailbox(recorder);
	start_summary(recorder);
	namer_exchange(recorder);
	if (recorder->log_is_wanted && !had_log)
		recorder_write(recorder);
	if (!needs_probes(recorder) || had_probes)
		return;
	recorder->probes =
		clock_probes_start(recorder->session, recorder->recording->meeting_folder);
	recorder->orders.dispatcher = dispatcher_start(recorder->session);
}

static void drain_streams(struct recorder *recorder, bool all)
{
	uint64_t callers = atomic_exchange(&recorder->session->callers, 0);
	int64_t room;

	/* A thread that waits for room calls again. */
	if (!all && (!callers || log_queue_is_full(&recorder->log)))
		return;
	if (log_queue_take_disk_room(&recorder->log, &room))
		budget_set_disk_room(&recorder->budget, room);
	start_summary(recorder);

	struct summary *summary = recorder->log.summary;
	uint64_t ticks = ticks_read(recorder->session->use_counter);

	vector_for_each(stream, &recorder->streams) {
		if (all || summary ||
		    (callers & ring_caller_bit(stream->number) && stream_is_filling(stream)))
			stream_drain(recorder, stream);
		if (recorder->log.packer->sealed.count >= WRITE_AT_BYTES)
			recorder_write(recorder);
	}
	if (summary)
		summary_settle(summary, ticks);
}

static void add_totals(struct recorder *recorder, bool is_last)
{
	struct record_task_total total = {
		.ringless_events = (int64_t)atomic_load(&recorder->session->ringless_events),
		.lost_facts = (int64_t)atomic_load(&recorder->session->lost_facts) +
			      recorder->log.lost_facts,
	};

	vector_for_each(stream, &recorder->streams)
		if (!stream->closes_at_bytes)
			stream_report(recorder, stream);
	if (memcmp(&total, &recorder->reported_total, sizeof(total)) != 0)
		recorder_add(recorder, 0, FACT_AT_TASK_TOTAL(&total));
	recorder->reported_total = total;
	if (recorder->log.summary)
		summary_flush(recorder->log.summary, is_last || recorder->discarding_since_ns);
}

/* A ring stays until its totals are in the log, so that a salvage finds the rest. While writes
 * fail, the note beside the log has the count. */
static void close_ended_streams(struct recorder *recorder)
{
	struct log_status status = log_queue_status(&recorder->log);

	for (size_t index = recorder->streams.count; index-- > 0;) {
		struct stream *stream = &recorder->streams.items[index];

		if (stream->is_ending && !stream->closes_at_bytes)
			stream->closes_at_bytes = status.queued_bytes;
		if (!stream->is_ending ||
		    (status.written_bytes < stream->closes_at_bytes && !status.error))
			continue;
		recorder->closed_events += stream_made_events(stream);
		stream_close(recorder, stream);
		*stream = recorder->streams.items[--recorder->streams.count];
	}
}

/* On a full disk, the reports of loss must not themselves pile up. A snapshot cannot wait. */
static int64_t quiet_time_ns(const struct recorder *recorder, int64_t now_ns)
{
	if (!recorder->discarding_since_ns || recorder->orders.snapshot_ns)
		return 0;
	return (now_ns - recorder->discarding_since_ns) / 10;
}

static void end_period(struct recorder *recorder, int64_t *written_ns)
{
	int64_t now_ns = host_ns();

	if (log_queue_status(&recorder->log).error)
		set_progress(recorder);
	if (!recorder->log_is_wanted || now_ns - *written_ns < quiet_time_ns(recorder, now_ns) ||
	    log_queue_is_full(&recorder->log))
		return;
	notice_gone_images(recorder);
	vector_for_each(image, &recorder->images)
		add_vitals(recorder, image);
	drain_streams(recorder, true);
	add_totals(recorder, false);
	stalls_end_period(recorder, now_ns);
	orders_mark_snapshot(recorder, now_ns);
	if (recorder->log.summary && !orders_hold_trims(recorder))
		summary_trim_if_due(recorder->log.summary);
	if (log_queue_has_news(&recorder->log) || now_ns - *written_ns >= HEARTBEAT_NS) {
		recorder_write(recorder);
		*written_ns = now_ns;
	}
	close_ended_streams(recorder);
}

/* The latest process is the program, and those before it are scripts. */
static void stay_near_program(const struct recorder *recorder)
{
	if (recorder->images.count && lockstep_home_is_due())
		lockstep_set_home(
			process_core(recorder->images.items[recorder->images.count - 1].pid));
	lockstep_go_home();
}

static void write_last_records(struct recorder *recorder)
{
	notice_gone_images(recorder);
	vector_for_each(stream, &recorder->streams)
		stream->is_ending = true;
	drain_streams(recorder, true);
	add_totals(recorder, true);
	recorder_write(recorder);
}

static void note_passing_errors(struct recorder *recorder)
{
	if (!log_queue_status(&recorder->log).failures || !log_queue_flush(&recorder->log))
		return;

	struct log_status status = log_queue_status(&recorder->log);
	AUTO_FREE char *message = format_text(
		"writing the log failed for a time (%s), and was tried again until it worked",
		strerror(status.last_error));

	recorder_note(recorder, SEVERITY_INFO, RECORD_NULL, "write-retried", message);
}

static void give_up_queued_events(struct recorder *recorder)
{
	struct log_status status = log_queue_status(&recorder->log);

	log_queue_keep_only_facts(&recorder->log);
	log_queue_add_fact(&recorder->log, 0, status.written_ticks,
			   FACT_CAPTURE_STOP(.reason = STOP_WRITE_FAILED, .error = status.error));
	recorder_write(recorder);
}

static void close_log(struct recorder *recorder)
{
	const struct session *session = recorder->session;

	namer_finish(recorder);
	set_progress(recorder);
	note_passing_errors(recorder);
	add_cost(recorder);
	recorder_add(recorder, 0, FACT_TASK_END());
	recorder_write(recorder);
	if (!log_queue_flush(&recorder->log))
		give_up_queued_events(recorder);

	int error = log_queue_close(&recorder->log);
	uint64_t lost_ticks =
		ticks_read(session->use_counter) - log_queue_status(&recorder->log).written_ticks;

	if (error)
		say("warning: cannot write %s: %s; at least the last %.1f s are lost. Give -o another folder",
		    recorder->recording->log_path, strerror(error),
		    (double)lost_ticks * session->ns_per_tick / NS_PER_S);
}

static void recorder_init(struct recorder *recorder, const struct recording *recording)
{
	*recorder = (struct recorder){.recording = recording, .session = recording->session};
	log_queue_init(&recorder->log, recording->log_path, recording->start.ticks);
	budget_init(&recorder->budget, recording->disk_room);
}

/* The kernel kills the program with its supervisor. The pause lets the rest of a killed process
 * group be reaped, so that it is not taken to run on. */
static void note_death_of_task(struct session *session)
{
	pid_t program = atomic_load(&session->command_pid);

	if (program)
		session_post_child_ended(session, program, W_EXITCODE(0, SIGKILL));
	usleep(RECORDER_PERIOD_NS / 4 / NS_PER_US);
}

/* While the sampler finishes, a kill must not cost the program's last events. */
static void write_what_came(void *context)
{
	struct recorder *recorder = context;

	take_facts(recorder);
	if (log_queue_is_full(&recorder->log))
		return;
	drain_streams(recorder, true);
	if (recorder->log_is_wanted && log_queue_has_news(&recorder->log))
		recorder_write(recorder);
}

void recorder_run(const struct recording *recording)
{
	struct session *session = recording->session;
	struct schedule schedule = {0};
	struct recorder recorder;
	int64_t period_end_ns = host_ns() + ns_to_next_beat(RECORDER_PERIOD_NS);
	int64_t written_ns = 0;

	recorder_init(&recorder, recording);
	lockstep_wake_promptly();
	log_queue_start(&recorder.log);
	add_opening_facts(&recorder);
	for (;;) {
		uint32_t doorbell = atomic_load(&session->doorbell);

		if (atomic_load(&session->finish_requested))
			break;
		take_facts(&recorder);

		int64_t switch_ns = orders_run(&recorder);

		drain_streams(&recorder, false);
		if (host_ns() >= period_end_ns) {
			if (session_supervisor_is_gone(session)) {
				note_death_of_task(session);
				break;
			}
			period_end_ns = host_ns() + ns_to_next_beat(RECORDER_PERIOD_NS);
			end_period(&recorder, &written_ns);
			stay_near_program(&recorder);
		}
		period_end_ns = orders_end_of_period(&recorder, period_end_ns);

		int64_t due_ns = schedule_run(&schedule, &recorder);
		int64_t sleep_ns = MIN(MIN(due_ns, switch_ns), period_end_ns) - host_ns();

		if (sleep_ns > 0)
			futex_wait(&session->doorbell, doorbell, sleep_ns);
	}

	/* The time that finishing takes is no part of the last window. */
	int64_t ended_ns = host_ns();

	sampler_stop(session, write_what_came, &recorder);
	atomic_fetch_or(&session->paused, PAUSED_FOR_GOOD);
	atomic_store(&session->finished, 1);
	take_facts(&recorder);
	if (recorder.log_is_wanted)
		write_last_records(&recorder);
	/* While the other ranks can still be told. */
	stalls_judge_gaps(&recorder, UINT64_MAX);
	orders_finish(&recorder);
	clock_probes_stop(recorder.probes);
	log_queue_stop(&recorder.log);
	if (!recorder.log_is_wanted)
		return;
	read_mailbox(&recorder);
	stalls_finish(&recorder, ended_ns);
	schedule_finish(&schedule, &recorder, ended_ns);
	close_log(&recorder);
}

void recorder_salvage(const struct recording *recording)
{
	text_list names = list_folder(recording->session_folder);
	struct recorder recorder;

	if (!atomic_load(&recording->session->last_image))
		return;
	recorder_init(&recorder, recording);
	if (!log_file_open(&recorder.log.file) || !recorder.log.file.bytes)
		add_opening_facts(&recorder);
	recorder_discard_from_now(&recorder, STOP_RECORDER_DIED);
	read_mailbox(&recorder);
	vector_for_each(name, &names)
		if (has_prefix(*name, RING_FILE_PREFIX))
			stream_open(&recorder,
				    (uint32_t)strtoul(*name + strlen(RING_FILE_PREFIX), NULL, 10));
	text_list_free(&names);
	write_last_records(&recorder);
	close_log(&recorder);
}
