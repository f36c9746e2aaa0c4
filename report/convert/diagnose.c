/* A task's rows in `diagnostics`: every loss, and why a source is empty. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/source_table.h"
#include "base/spans.h"
#include "common/ticks.h"
#include "report/convert/conversion.h"

/* Stalls are a warning above both of these. The second is about what a busy host's scheduler may
 * keep the recorder waiting, once. */
#define STALL_WARNING_SHARE 0.01
#define STALL_WARNING_NS (50 * NS_PER_MS)

static struct diagnostic about_task(struct conversion *conversion, enum severity severity,
				    const char *code, uint64_t start_ticks, uint64_t end_ticks)
{
	struct diagnostic diagnostic = DIAGNOSTIC(severity, code);

	diagnostic.step = conversion->step;
	diagnostic.rank = log_summary_rank(&conversion->summary, NULL);
	diagnostic.start = conversion_ns(conversion, start_ticks);
	diagnostic.end = conversion_ns(conversion, end_ticks);
	return diagnostic;
}

static bool was_named(const struct log_summary *summary, int64_t source)
{
	return source == EVERY_SOURCE || (uint64_t)source >= SOURCE_COUNT ||
	       summary->task.named_sources & SOURCE_BIT(source);
}

int add_notes(struct conversion *conversion)
{
	struct log_summary *summary = &conversion->summary;
	struct map seen = {0};
	int result = 0;

	vector_for_each(each, &summary->notes) {
		const struct record_note *note = &each->note;
		/* A default source that does not apply here is nothing to warn of. */
		bool matters = note->severity == SEVERITY_ERROR || was_named(summary, note->source);
		struct diagnostic diagnostic = about_task(
			conversion, matters ? (enum severity)note->severity : SEVERITY_INFO,
			note->code, each->ticks, each->ticks);

		diagnostic.lost = note->lost;
		if (each->image && each->image < summary->images.count)
			diagnostic.rank =
				log_summary_rank(summary, &summary->images.items[each->image]);
		if (note->lost != RECORD_NULL ||
		    !(*map_at(&seen, note->message, strlen(note->message)))++)
			result |= diagnose_task(conversion->db, diagnostic, "%s", note->message);
	}
	map_clear(&seen);
	return result;
}

/* The sums over all streams. `written_events` are those that entered a ring. */
static struct record_stream_total sum_totals(const struct conversion *conversion)
{
	const struct log_summary *summary = &conversion->summary;
	const struct log_reader *log = conversion->log;
	struct record_stream_total sum = {.dropped_events = summary->task_total.ringless_events,
					  .dropped_parts = summary->task_total.lost_facts};
	bool is_summed = conversion->summed.end_ticks;

	vector_for_each(stream, &log->streams)
		sum.written_events += is_summed ? 0 : (int64_t)stream->last_serial;
	vector_for_each(total, &summary->totals) {
		size_t stream = (size_t)(total - summary->totals.items);
		int64_t logged = stream < log->streams.count && !is_summed
					 ? (int64_t)log->streams.items[stream].last_serial
					 : 0;

		if (total->written_events > logged)
			sum.written_events += total->written_events - logged;
		sum.dropped_events += total->dropped_events;
		sum.dropped_parts += total->dropped_parts;
		if (total->first_drop && (!sum.first_drop || total->first_drop < sum.first_drop))
			sum.first_drop = total->first_drop;
		if (total->last_drop > sum.last_drop)
			sum.last_drop = total->last_drop;
	}
	return sum;
}

/* The events that are in the report or its totals, or that were let go as asked. */
static int64_t accounted_events(const struct conversion *conversion)
{
	return conversion->summed.end_ticks
		       ? conversion->summed.progress.events
		       : conversion->events + conversion->summary.trimmed_events;
}

static int add_write_failure(struct conversion *conversion, int64_t lost)
{
	const struct log_summary *summary = &conversion->summary;
	int error = summary->write_error;
	bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;
	struct diagnostic diagnostic =
		about_task(conversion, SEVERITY_WARNING, is_full ? "disk-full" : "write-failed",
			   summary->stop_ticks[STOP_WRITE_FAILED], summary->last_ticks);

	diagnostic.lost = lost;
	return diagnose_task(conversion->db, diagnostic,
			     "the log could not be written (%s), so the last %.1f s and %" PRId64
			     " events are lost; %sgive -o another folder",
			     strerror(error), (double)(diagnostic.end - diagnostic.start) / 1e9,
			     lost, is_full ? "free some space, or " : "");
}

static int add_unkept(struct conversion *conversion, int64_t lost)
{
	static const struct {
		const char *code;
		const char *cause;
		const char *cure;
	} stops[STOP_REASONS] = {
		[STOP_MAX_SIZE] = {"max-size", "--max-size was reached",
				   "raise it, or keep the end with --keep-last"},
		[STOP_DISK_FULL] = {"disk-full", "the output's disk was nearly full",
				    "free some space, or give -o another folder"},
		[STOP_RECORDER_DIED] = {"recorder-died", "the recorder was killed",
					"look in the system's log for a lack of memory"},
	};
	const struct log_summary *summary = &conversion->summary;
	struct diagnostic diagnostic = about_task(conversion, SEVERITY_ERROR, "events-lost", 0, 0);

	if (summary->stop_ticks[STOP_WRITE_FAILED])
		return add_write_failure(conversion, lost);
	diagnostic.lost = lost;
	for (int reason = 0; reason < STOP_REASONS; reason++) {
		if (!stops[reason].code || !summary->stop_ticks[reason])
			continue;
		diagnostic = about_task(conversion, SEVERITY_WARNING, stops[reason].code, 0,
					summary->last_ticks);
		diagnostic.lost = lost;
		diagnostic.start = conversion->last_event_ns;
		return diagnose_task(conversion->db, diagnostic,
				     "recording stopped because %s, and %" PRId64
				     " later events are lost; %s",
				     stops[reason].cause, lost, stops[reason].cure);
	}
	if (lost > 0 && !conversion->log->damaged)
		return diagnose_task(conversion->db, diagnostic,
				     "%" PRId64 " events were made that did not reach the log",
				     lost);
	return 0;
}

static int add_losses(struct conversion *conversion)
{
	const struct log_summary *summary = &conversion->summary;
	struct record_stream_total sum = sum_totals(conversion);
	int64_t unkept = most(0, sum.written_events - accounted_events(conversion));
	struct diagnostic diagnostic = about_task(conversion, SEVERITY_WARNING, "events-dropped",
						  sum.first_drop, sum.last_drop);
	int result = 0;

	if (summary->made_events > sum.written_events + sum.dropped_events)
		unkept += summary->made_events - sum.written_events - sum.dropped_events;
	if (summary->stop_ticks[STOP_RECORDER_DIED])
		return add_unkept(conversion, unkept + sum.dropped_events);
	diagnostic.lost = sum.dropped_events;
	if (sum.dropped_events || sum.dropped_parts)
		result |= diagnose_task(
			conversion->db, diagnostic,
			"%" PRId64 " events, and %" PRId64
			" ends or details of others, were dropped: "
			"a buffer was full or missing, or a signal handler interrupted its writer; "
			"try a larger --buffer-size, with --on-full wait",
			sum.dropped_events, sum.dropped_parts);
	if (conversion->log->damaged) {
		diagnostic = about_task(conversion, SEVERITY_ERROR, "damaged-log", 0, 0);
		diagnostic.lost = unkept > 0 ? unkept : RECORD_NULL;
		result |= diagnose_task(conversion->db, diagnostic,
					"the rank's log is damaged; what comes before the damage "
					"was read");
	}
	return result | add_unkept(conversion, unkept);
}

static int add_limits(struct conversion *conversion)
{
	const struct log_summary *summary = &conversion->summary;
	uint64_t duration_end = summary->stop_ticks[STOP_DURATION];
	struct diagnostic trimmed =
		about_task(conversion, SEVERITY_INFO, "keep-last", 0, summary->trim_ticks);
	int result = 0;

	trimmed.lost = conversion->summed.end_ticks ? RECORD_NULL : summary->trimmed_events;
	trimmed.start = 0;
	if (summary->trimmed_events)
		result |= diagnose_task(conversion->db, trimmed,
					"--keep-last let %" PRId64 " older events go",
					summary->trimmed_events);
	if (conversion->summed.end_ticks)
		result |= diagnose_task(
			conversion->db, about_task(conversion, SEVERITY_INFO, "summary", 0, 0),
			"--summary kept totals of the whole run, which the view `totals` has; there "
			"are events only for the times in `recorded_events`, and for pending calls");
	if (duration_end)
		result |= diagnose_task(conversion->db,
					about_task(conversion, SEVERITY_INFO, "duration",
						   duration_end, summary->last_ticks),
					"recording stopped because --duration was over");
	if (conversion->cut_texts)
		result |= diagnose_task(
			conversion->db, about_task(conversion, SEVERITY_WARNING, "text-cut", 0, 0),
			"names of %d bytes or more were cut, and end in their length "
			"and a hash",
			TEXT_MAX_BYTES);
	if (conversion->unknown_records)
		result |= diagnose_task(
			conversion->db,
			about_task(conversion, SEVERITY_ERROR, "unknown-records", 0, 0),
			"%" PRId64 " records are of a kind that this trace does not know; read the "
			"log with the version that wrote it",
			conversion->unknown_records);
	return result;
}

static int add_endings(struct conversion *conversion)
{
	const struct log_summary *summary = &conversion->summary;
	int result = 0;

	if (!summary->is_complete && summary->write_error)
		return 0;
	if (!summary->is_complete)
		return diagnose_task(
			conversion->db,
			about_task(conversion, SEVERITY_WARNING, "cut-short", summary->last_ticks,
				   0),
			"the recording is cut short: the task was killed together with its recorder, "
			"or still runs; up to its last second may be missing");
	vector_for_each(image, &summary->images) {
		const char *program = image->start.program ? image->start.program : "a program";

		if (!image->exists)
			continue;
		/* A pipeline's writer ends so in the ordinary way. */
		if (image->signal != RECORD_NULL && image->signal != SIGPIPE)
			result |=
				diagnose_task(conversion->db,
					      about_task(conversion, SEVERITY_WARNING, "cut-short",
							 image->end_ticks, image->end_ticks),
					      "%s was cut short by signal %d (%s)", program,
					      (int)image->signal, strsignal((int)image->signal));
		if (image->end == IMAGE_RUNS_ON && !image->gone_ticks &&
		    !log_summary_stop_ticks(summary))
			result |= diagnose_task(
				conversion->db,
				about_task(conversion, SEVERITY_WARNING, "still-running",
					   summary->last_ticks, 0),
				"%s outlived the command, and ran on untraced; use --wait all to "
				"follow it to its end",
				program);
	}
	return result;
}

/* Threads stall side by side, so the run is slowed by about what the worst of them waited. */
static int add_stalls(struct conversion *conversion)
{
	AUTO_FINALIZE sqlite3_stmt *sums = database_prepare(
		conversion->db,
		"SELECT sum(stalls), total(ns), min(start), max(end), max(ns) FROM ("
		"SELECT count(*) AS stalls, total(time - start) AS ns, min(start) AS start, "
		"max(time) AS end FROM _stall WHERE NOT %d GROUP BY process_id, tid UNION ALL "
		"SELECT sum(count), total(total_ns), min(start), max(end) FROM _time_totals "
		"WHERE measure = %d GROUP BY process_id, tid)",
		conversion->summed.end_ticks != 0, MEASURE_STALLS);

	if (database_step(sums) < 0)
		return -1;
	if (!sqlite3_column_int64(sums, 0))
		return 0;

	double worst_ns = sqlite3_column_double(sums, 4);
	double share = worst_ns / (double)conversion_ns(conversion, conversion->summary.last_ticks);
	bool matters = share > STALL_WARNING_SHARE && worst_ns > (double)STALL_WARNING_NS;
	struct diagnostic diagnostic =
		about_task(conversion, matters ? SEVERITY_WARNING : SEVERITY_INFO, "stalled", 0, 0);

	diagnostic.start = sqlite3_column_int64(sums, 2);
	diagnostic.end = sqlite3_column_int64(sums, 3);
	return diagnose_task(
		conversion->db, diagnostic,
		"threads waited for the recorder %lld times, %.1f ms in all, and one of them for "
		"%.1f%% of the run (see the view `stalls`); raise --buffer-size, leave a core free "
		"for the recorder, or give -o a faster disk",
		sqlite3_column_int64(sums, 0), sqlite3_column_double(sums, 1) / 1e6, 100 * share);
}

static bool is_explained(const struct log_summary *summary, int source)
{
	vector_for_each(each, &summary->notes)
		if (each->note.source == source || each->note.source == EVERY_SOURCE)
			return true;
	return false;
}

static bool was_ever_off(const struct log_summary *summary)
{
	vector_for_each(each, &summary->notes)
		if (strcmp(each->note.code, PAUSED_CODE) == 0)
			return true;
	return log_summary_stop_ticks(summary);
}

static bool lacks_events(const struct conversion *conversion)
{
	struct record_stream_total sum = sum_totals(conversion);

	return !conversion->summary.is_complete || conversion->log->damaged || sum.dropped_events ||
	       sum.written_events > accounted_events(conversion);
}

/* The program is blamed only if all that it did was watched, and kept. */
static const char *why_empty(const struct conversion *conversion, int source)
{
	const struct log_summary *summary = &conversion->summary;
	bool has_world = false;

	vector_for_each(image, &summary->images)
		has_world |= image->world.size > 0;
	if (source == SOURCE_CUDA && !summary->task.has_gpu)
		return "the host has no GPU, or no NVIDIA driver";
	if (lacks_events(conversion))
		return "it has no event among those that were kept";
	if (was_ever_off(summary) || (source == SOURCE_MPI && has_world))
		return "no such call was seen while capture was on";
	return source_table[source].why_empty;
}

static int add_empty_sources(struct conversion *conversion)
{
	const struct log_summary *summary = &conversion->summary;
	int64_t wanted = 0;
	int result = 0;

	vector_for_each(image, &summary->images)
		wanted |= image->start.sources & ALL_SOURCES;
	for (int source = 0; source < SOURCE_COUNT && result == 0; source++) {
		const char *name = source_table[source].name;
		int64_t has_events = 0;

		if (!(wanted & SOURCE_BIT(source)) || is_explained(summary, source))
			continue;
		for (const char **each = source_table[source].event_sources;
		     *each && !has_events && result == 0; each++)
			result = database_integer(conversion->db, &has_events,
						  "SELECT 1 FROM _names WHERE source = %Q", *each);

		AUTO_FREE char *code = format_text(EMPTY_SOURCE_CODE "%s", name);
		enum severity severity =
			was_named(summary, source) ? SEVERITY_WARNING : SEVERITY_INFO;

		if (!has_events)
			result |= diagnose_task(
				conversion->db, about_task(conversion, severity, code, 0, 0),
				"%s recorded nothing: %s", name, why_empty(conversion, source));
	}
	return result;
}

static int add_unowned_samples(struct conversion *conversion)
{
	if (!conversion->unowned_samples)
		return 0;
	return diagnose_task(
		conversion->db, about_task(conversion, SEVERITY_INFO, "samples-untraced", 0, 0),
		"%" PRId64 " CPU samples are left out: they fell in a program's loading, or in "
		"programs that were not selected, could not be traced, or ran only briefly in another "
		"pid namespace",
		conversion->unowned_samples);
}

int add_diagnostics(struct conversion *conversion)
{
	if (add_missing_kernels(conversion, about_task(conversion, SEVERITY_WARNING,
						       "kernels-missing", 0, 0)) < 0)
		return -1;
	return add_unowned_samples(conversion) < 0 || add_losses(conversion) < 0 ||
			       add_limits(conversion) < 0 || add_endings(conversion) < 0 ||
			       add_stalls(conversion) < 0
		       ? -1
		       : add_empty_sources(conversion);
}
