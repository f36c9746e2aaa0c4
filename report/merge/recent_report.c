/* A finished task's report never changes, so its recent part is made once, and then merged straight
 * from the cache. It has only the tables, which is all that a merge reads. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/id_set.h"
#include "base/user_cache.h"
#include "common/choice.h"
#include "common/hash.h"
#include "report/log/trim.h"
#include "report/merge/recent.h"
#include "report/store/columns.h"
#include "report/store/loader.h"
#include "report/store/report.h"

enum {
	/* A file that is no larger than this, and that much for each event, is merged as it is. */
	SHORT_FILE_BYTES = 512 * 1024,
	SHORT_BYTES_AN_EVENT = 64,
};

#define EVENT_COLUMNS "event_id, thread_id, name_id, start, duration"

enum event_column {
	EVENT_ID,
	EVENT_THREAD,
	EVENT_START = 3,
	EVENT_DURATION,
};

struct selection {
	struct map last_events; /* by thread */
	struct id_set kept;
	int64_t events_let_go;
	int64_t let_go_until_ns;
};

/* With a `share` of 0, only notes each thread's last event. */
static int scan_events(struct selection *selection, const struct table_file *file, uint64_t share)
{
	AUTO_CLOSE_SCANNER struct scanner events =
		scanner_open(file, catalog_table_with("_events", EVENT_COLUMNS));
	const union cell *row = events.cells;
	int64_t thread = 0;
	int64_t *last = NULL;
	int found;

	while ((found = scanner_next(&events)) > 0) {
		int64_t id = row[EVENT_ID].integer;
		int64_t duration = row[EVENT_DURATION].integer;

		/* Events come in long runs of one thread. */
		if (!last || thread != row[EVENT_THREAD].integer) {
			thread = row[EVENT_THREAD].integer;
			last = map_at(&selection->last_events, &thread, sizeof(thread));
		}
		if (!share) {
			*last = id;
		} else if (duration == RECORD_NULL || (uint64_t)*last - (uint64_t)id < share) {
			id_set_add(&selection->kept, id);
		} else {
			int64_t end_ns =
				(int64_t)((uint64_t)row[EVENT_START].integer + (uint64_t)duration);

			selection->events_let_go++;
			selection->let_go_until_ns = MAX(selection->let_go_until_ns, end_ns);
		}
	}
	return found;
}

static bool is_series(const struct table *table)
{
	for (int type = 0; type < RECORD_TYPES; type++)
		if (catalog_records[type].is_series &&
		    catalog_records[type].table == table - catalog_tables)
			return true;
	return false;
}

static int copy_selected(struct loader *loader, const struct table_file *file,
			 const struct table *table, struct id_set *kept)
{
	AUTO_CLOSE_SCANNER struct scanner rows = scanner_open(file, table);
	int found;

	while ((found = scanner_next(&rows)) > 0)
		if (table->columns->type != COLUMN_EVENT || id_set_has(kept, rows.cells->integer))
			row_batch_add_copy(loader_batch(loader, table), rows.cells);
	return found;
}

/* -1 if the table has none. */
static int column_named(const struct table *table, const char *name)
{
	int index = table->column_count;

	while (index-- > 0 && strcmp(table->columns[index].name, name) != 0)
		continue;
	return index;
}

/* Of a series of threads' stacks, each thread's last row stays, for `last_stacks`. */
static int copy_last_stacks(struct loader *loader, const struct table_file *file,
			    const struct table *table)
{
	int process = column_named(table, "process_id");
	int tid = column_named(table, "tid");
	struct map last_rows = {0};
	int found = 0;

	if (process < 0 || tid < 0 || column_named(table, "stack_id") < 0)
		return 0;
	for (int is_copying = 0; is_copying < 2 && found == 0; is_copying++) {
		AUTO_CLOSE_SCANNER struct scanner rows = scanner_open(file, table);

		for (int64_t row = 0; (found = scanner_next(&rows)) > 0; row++) {
			int64_t thread[] = {rows.cells[process].integer, rows.cells[tid].integer};
			int64_t *last = map_at(&last_rows, thread, sizeof(thread));

			if (!is_copying)
				*last = row;
			else if (*last == row)
				row_batch_add_copy(loader_batch(loader, table), rows.cells);
		}
	}
	map_clear(&last_rows);
	return found;
}

/* As a trimmed log's report says it, since that tells readers which time is on record. */
static int tell_of_trim(sqlite3 *db, const struct selection *selection)
{
	AUTO_FINALIZE sqlite3_stmt *task = database_prepare(
		db,
		"SELECT step, ifnull((SELECT rank FROM _processes WHERE world_size), rank) FROM _tasks");
	struct diagnostic diagnostic = DIAGNOSTIC(SEVERITY_INFO, "keep-last");
	int found = selection->events_let_go ? database_step(task) : 0;

	if (found <= 0)
		return found;
	diagnostic.step = sqlite3_column_int64(task, 0);
	diagnostic.rank = sqlite3_column_int64(task, 1);
	diagnostic.lost = selection->events_let_go;
	diagnostic.start = 0;
	diagnostic.end = selection->let_go_until_ns;
	return diagnose_task(db, diagnostic, "%" PRId64 " older events were left out",
			     diagnostic.lost);
}

static int fill_draft(sqlite3 *db, const struct table_file *file, uint64_t events)
{
	struct selection selection = {0};
	int result = scan_events(&selection, file, 0)
			     ?: scan_events(&selection, file,
					    trim_share(events, selection.last_events.count));
	struct loader *loader = loader_begin(db);

	for (const struct table *table = catalog_tables;
	     table < catalog_tables + catalog_table_count; table++)
		if (result == 0 && table != catalog_table("_mpi_messages"))
			result = is_series(table)
					 ? copy_last_stacks(loader, file, table)
					 : copy_selected(loader, file, table, &selection.kept);
	result = loader_finish(loader, result) ?: tell_of_trim(db, &selection);
	map_clear(&selection.last_events);
	id_set_clear(&selection.kept);
	return result;
}

static int cut(const char *path, const char *copy_path, uint64_t events)
{
	AUTO_CLOSE sqlite3 *db = report_open_lightly(path);
	AUTO_CLOSE_TABLES struct table_file file = {0};
	struct report_draft draft;

	if (!db || table_file_open(&file, db) < 0 ||
	    report_begin_tables(&draft, copy_path, (int64_t)events * SHORT_BYTES_AN_EVENT) < 0)
		return -1;
	chmod(draft.scratch_path, 0600);
	return report_finish(&draft, copy_path, fill_draft(draft.db, &file, events));
}

/* Reading it through takes little time, and a merge would leave its task out if it were damaged. */
static bool is_sound(const char *path)
{
	struct stat status;
	AUTO_CLOSE sqlite3 *db = stat(path, &status) == 0 && status.st_uid == geteuid()
					 ? report_open_lightly(path)
					 : NULL;
	AUTO_CLOSE_TABLES struct table_file file = {0};
	int found = db ? table_file_open(&file, db) : -1;

	for (int index = 0; found == 0 && index < catalog_table_count; index++) {
		AUTO_CLOSE_SCANNER struct scanner rows =
			scanner_open(&file, &catalog_tables[index]);

		while ((found = scanner_next(&rows)) > 0)
			;
	}
	return found == 0 && utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

char *recent_report(const char *path, struct recent_request *request)
{
	struct stat status;

	if (stat(path, &status) != 0 ||
	    (uint64_t)status.st_size <= SHORT_FILE_BYTES + request->events * SHORT_BYTES_AN_EVENT)
		return copy_text(path);

	AUTO_FREE char *whole_path = absolute_path(path);
	AUTO_FREE char *identity =
		format_text("%s %s %llu %lld %lld.%ld", TRACE_VERSION, whole_path,
			    (unsigned long long)status.st_ino, (long long)status.st_size,
			    (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
	AUTO_FREE char *cached = format_text(
		"%s/%016llx" RECENT_SUFFIX, request->cache_folder,
		(unsigned long long)hash_bytes(request->events, identity, strlen(identity)));
	AUTO_FREE char *uncached = format_text("%s/%s", request->work_folder, base_name(path));

	if (is_sound(cached))
		return copy_text(cached);
	if (user_cache_prepare(request->cache_folder) && cut(path, cached, request->events) == 0) {
		request->has_grown_cache = true;
		return copy_text(cached);
	}
	return copy_text(cut(path, uncached, request->events) == 0 ? uncached : path);
}
