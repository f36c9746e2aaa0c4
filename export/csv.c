/* The `events` view as CSV, with each event's program, host and GPU stream. */
#include "base/progress.h"
#include "export/formats.h"
#include "model/printer.h"

enum {
	STEPS_BETWEEN_PROGRESS = 100 * 1000,
};

struct csv {
	struct printer printer;
	int64_t rows_told;
};

static int tell_progress(void *context)
{
	struct csv *csv = context;

	progress_advance(csv->printer.rows - csv->rows_told);
	csv->rows_told = csv->printer.rows;
	return 0;
}

int csv_write(const struct tracks *tracks, FILE *out)
{
	struct csv csv = {.printer = {.file = out, .format = PRINT_CSV}};

	if (tracks_list_processes(tracks) < 0 ||
	    database_run(tracks->db, "CREATE INDEX temp.csv_work ON track_gpu_work (event_id)") < 0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *events = database_prepare(
		tracks->db,
		"SELECT e.event_id, e.step, e.rank, p.host, p.program, e.pid, e.tid,"
		" nullif(w.device, -1) AS device, nullif(w.stream, -1) AS stream, e.source, e.kind,"
		" e.name, e.start, e.end, e.duration, e.count "
		"FROM events e CROSS JOIN excerpt_processes c ON c.process_id = e.process_id"
		" CROSS JOIN processes p ON p.process_id = e.process_id"
		" LEFT JOIN track_gpu_work w ON w.event_id = e.event_id "
		"WHERE e.start <= %lld AND coalesce(e.end, c.last_seen) >= %lld",
		(long long)tracks->excerpt.to, (long long)tracks->excerpt.from);

	progress_step("exporting", tracks->events);
	sqlite3_progress_handler(tracks->db, STEPS_BETWEEN_PROGRESS, tell_progress, &csv);

	int result = printer_rows(&csv.printer, events);

	sqlite3_progress_handler(tracks->db, 0, NULL, NULL);
	return result;
}
