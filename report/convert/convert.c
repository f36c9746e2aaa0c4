#include "report/convert/convert.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/utf8.h"
#include "report/convert/conversion.h"

enum {
	TYPICAL_EVENT_BYTES = 32,
};

struct row_batch *conversion_batch(struct conversion *conversion, const struct table *table)
{
	return loader_batch(conversion->loader, table);
}

int64_t conversion_event_id(const struct conversion *conversion, event_ref event)
{
	if (!log_has_event(conversion->log, event))
		return RECORD_NULL;
	return conversion->id_bases[event_stream(event)] + (int64_t)event_serial(event);
}

union cell text_cell(const char *bytes)
{
	return (union cell){.text = bytes ? utf8_escape(bytes) : NULL};
}

static int add_run(struct conversion *conversion)
{
	const struct log_summary *summary = &conversion->summary;

	return database_run(
		conversion->db,
		"INSERT INTO _run (run_id, version, origin_ns, start_utc_ns) "
		"VALUES (%Q, %Q, %lld, %lld);"
		"INSERT INTO _clocks (clock_domain, host, offset_ns, drift_ppm, error_ns, "
		"method) SELECT clock_domain, host, 0, 0, 0, 'reference' FROM _tasks",
		summary->task.run_id, TRACE_VERSION, (long long)summary->origin.host_ns,
		(long long)summary->origin.wall_ns);
}

static int add_rows(struct conversion *conversion)
{
	const struct log_reader *log = conversion->log;

	for (size_t stream = 0; stream < log->streams.count; stream++) {
		conversion->id_bases[stream] = conversion->last_id;
		conversion->last_id += (int64_t)log->streams.items[stream].last_serial;
	}
	conversion->loader = loader_begin(conversion->db);
	for (uint32_t stream = 0; stream < log->streams.count; stream++)
		if (log->streams.items[stream].chunks.count)
			convert_stream(conversion, stream);
	pending_calls_add(conversion);
	summed_add(conversion);
	add_processes(conversion);
	conversion->failed |= row_batch_finish(&conversion->late_ends) < 0;
	return loader_finish(conversion->loader, -conversion->failed)
		       ?: apply_late_ends(conversion);
}

/* An outer `trace`'s script or driver that only started launchers is no rank; what it noted is
 * still told. */
static bool only_launched(const struct conversion *conversion)
{
	return conversion->summary.has_launched && conversion->summary.task.step == RECORD_NULL &&
	       conversion->log->streams.count == 1 && !conversion->summary.totals.count &&
	       !conversion->summary.task_total.ringless_events;
}

static int fill_report(struct conversion *conversion)
{
	if (only_launched(conversion)) {
		if (add_notes(conversion) < 0 || add_run(conversion) < 0)
			return -1;
		return database_run(conversion->db, "UPDATE _diagnostics SET step = NULL, "
						    "rank = NULL, start = NULL, end = NULL");
	}
	if (add_rows(conversion) < 0 || add_notes(conversion) < 0 ||
	    add_diagnostics(conversion) < 0)
		return -1;
	return add_run(conversion);
}

static void conversion_free(struct conversion *conversion)
{
	vector_for_each(thread, &conversion->threads)
		free(thread->name);
	free(conversion->threads.items);
	map_clear(&conversion->first_images);
	free(conversion->next_images);
	map_clear(&conversion->thread_ids);
	map_clear(&conversion->name_ids);
	pending_calls_free(conversion);
	summed_free(&conversion->summed);
	free(conversion->id_bases);
	log_summary_free(&conversion->summary);
	log_reader_free(conversion->log);
}

typedef int draft_starter(struct report_draft *draft, const char *path, int64_t expected_bytes);

static int convert(int log, const struct failure_note *note, int local_step,
		   const char *report_path, struct report_draft *draft, draft_starter *begin)
{
	struct conversion conversion = {.log = log_reader_new(log, -1)};
	int result = log_summary_read(&conversion.summary, conversion.log) < 0 ? LOG_UNREADABLE : 0;

	if (result != 0 && note->error)
		fail("its task could not write it (%s)", strerror(note->error));
	if (result == 0)
		log_summary_add_failure(&conversion.summary, note);
	if (result == 0)
		result = begin(draft, report_path,
			       (int64_t)conversion.log->events * TYPICAL_EVENT_BYTES);
	if (result == 0) {
		int64_t step = conversion.summary.task.step;

		conversion.db = draft->db;
		conversion.step = step == RECORD_NULL ? local_step : step;
		conversion.id_bases = allocate(conversion.log->streams.count, sizeof(int64_t));
		result = fill_report(&conversion);
		if (result < 0)
			report_abandon(draft);
	}
	conversion_free(&conversion);
	return result;
}

static int convert_file(const char *log_path, int local_step, const char *report_path,
			struct report_draft *draft, draft_starter *begin)
{
	int log = open(log_path, O_RDONLY | O_CLOEXEC);

	if (log < 0) {
		fail("%m");
		return LOG_UNREADABLE;
	}

	struct failure_note note = failure_note_read(log_path);
	int result = convert(log, &note, local_step, report_path, draft, begin);

	close(log);
	return result;
}

int convert_log(int log, const struct failure_note *note, int local_step, const char *report_path,
		struct report_draft *draft)
{
	return convert(log, note, local_step, report_path, draft, report_begin);
}

int convert_log_file(const char *log_path, int local_step, const char *report_path,
		     struct report_draft *draft)
{
	return convert_file(log_path, local_step, report_path, draft, report_begin);
}

int convert_log_for_merge(const char *log_path, int local_step, const char *report_path)
{
	struct report_draft draft;

	return convert_file(log_path, local_step, report_path, &draft, report_begin_tables)
		       ?: report_commit(&draft, report_path, false);
}
