#include "model/parallel_scan.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/progress.h"
#include "report/store/report.h"
#include "report/store/scanner.h"

#define MAX_EVENT_ID (1LL << 40)

enum {
	MAX_THREADS = 8,    /* the host is often shared */
	THREADS_A_CORE = 2, /* one works while another waits for the disk */
	RUN_EVENTS = 1 << 20,
	DURATION_COLUMN = 4, /* in EVENT_COLUMNS, which are the table's own */
};

struct run {
	const char *path;
	int64_t first;
	int64_t last;
};

struct sharing {
	const struct model *model;
	const struct parallel_visitor *visitor;
	VECTOR(struct run) runs;
	text_list paths;

	pthread_mutex_t lock; /* also of the model's connection */
	/* Under the lock. */
	size_t next_run;
	char *failure;
};

static int list_runs(struct sharing *sharing)
{
	sqlite3 *db = sharing->model->db;
	const char *report = sqlite3_db_filename(db, "main");
	AUTO_FREE char *folder = folder_of(report);
	int64_t is_sharded;

	if (database_integer(
		    db, &is_sharded,
		    "SELECT 1 FROM sqlite_master WHERE name = '_events' AND rootpage = 0") < 0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *file =
		is_sharded
			? database_prepare(db,
					   "SELECT %Q || '/' || file, first, last FROM _shards"
					   " WHERE table_name = '_events'",
					   folder)
			: database_prepare(db, "SELECT %Q, 1, max(event_id) FROM _events", report);
	int result;

	while ((result = database_step(file)) > 0) {
		char *path = copy_text(database_text(file, 0));
		int64_t last = sqlite3_column_int64(file, 2);

		text_list_add(&sharing->paths, path);
		if (last > MAX_EVENT_ID)
			return pages_damaged();
		for (int64_t first = most(1, sqlite3_column_int64(file, 1)); first <= last;
		     first += RUN_EVENTS)
			*vector_push(&sharing->runs) =
				(struct run){path, first, least(last, first + RUN_EVENTS - 1)};
	}
	return result;
}

static int visit_rows(struct sharing *sharing, const struct run *run, struct scanner *rows,
		      void *state)
{
	const int64_t *values = &rows->cells->integer;
	int found = 0;

	for (int64_t id = run->first; !found && id <= run->last; id++)
		found = scanner_find(rows, id);
	for (; found > 0 && *values <= run->last; found = scanner_next(rows)) {
		bool asks_for_end = values[DURATION_COLUMN] == RECORD_NULL;
		struct scanned_event event;

		if (asks_for_end)
			pthread_mutex_lock(&sharing->lock);

		bool counts = model_event_of_row(sharing->model, values, &event);

		if (asks_for_end)
			pthread_mutex_unlock(&sharing->lock);
		if (counts)
			sharing->visitor->visit(state, &event);
	}
	return found < 0 ? -1 : 0;
}

static int scan_one_run(struct sharing *sharing, const struct run *run, void *state)
{
	AUTO_CLOSE sqlite3 *db = report_open_part(run->path);
	AUTO_CLOSE_TABLES struct table_file file = {0};

	if (!db || table_file_open(&file, db) < 0)
		return -1;

	AUTO_CLOSE_SCANNER struct scanner rows = scanner_open(&file, catalog_table("_events"));

	file.pages.fetcher = open(run->path, O_RDONLY | O_CLOEXEC);

	int result = visit_rows(sharing, run, &rows, state);

	if (file.pages.fetcher >= 0)
		close(file.pages.fetcher);
	return result;
}

static void *take_runs(void *context)
{
	struct sharing *sharing = context;

	pthread_mutex_lock(&sharing->lock);
	while (!sharing->failure && sharing->next_run < sharing->runs.count) {
		const struct run *run = &sharing->runs.items[sharing->next_run++];
		void *state = sharing->visitor->begin_run(sharing->visitor->context);

		pthread_mutex_unlock(&sharing->lock);

		int result = scan_one_run(sharing, run, state);

		pthread_mutex_lock(&sharing->lock);
		sharing->visitor->end_run(state);
		progress_advance(1);
		if (result < 0 && !sharing->failure)
			sharing->failure = copy_text(failure_message());
	}
	pthread_mutex_unlock(&sharing->lock);
	return NULL;
}

int model_scan_in_parallel(const struct model *model, const struct parallel_visitor *visitor)
{
	struct sharing sharing = {model, visitor, .lock = PTHREAD_MUTEX_INITIALIZER};
	pthread_t helpers[MAX_THREADS];
	cpu_set_t cores;
	int threads = sched_getaffinity(0, sizeof(cores), &cores) == 0
			      ? THREADS_A_CORE * CPU_COUNT(&cores)
			      : MAX_THREADS;
	int started = 0;
	int result = list_runs(&sharing);

	progress_step("reading the events", (int64_t)sharing.runs.count);
	while (result == 0 && started + 1 < least(threads, MAX_THREADS) &&
	       pthread_create(&helpers[started], NULL, take_runs, &sharing) == 0)
		started++;
	if (result == 0)
		take_runs(&sharing);
	while (started)
		pthread_join(helpers[--started], NULL);
	if (sharing.failure)
		result = fail("%s", sharing.failure);
	free(sharing.failure);
	free(sharing.runs.items);
	text_list_free(&sharing.paths);
	return result;
}
