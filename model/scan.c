#include "model/scan.h"

enum {
	MAX_COLUMNS = 16,
};

struct scan {
	row_visitor *visit;
	void *state;
};

static void take_row(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct scan *scan = sqlite3_user_data(context);
	int64_t values[MAX_COLUMNS];

	if (!scan->visit || count > MAX_COLUMNS) {
		sqlite3_result_error(context, "_scan() is not for queries", -1);
		return;
	}
	for (int index = 0; index < count; index++) {
		values[index] = sqlite3_value_int64(arguments[index]);
		if (!values[index] && sqlite3_value_type(arguments[index]) == SQLITE_NULL)
			values[index] = RECORD_NULL;
	}
	scan->visit(scan->state, values);
}

static void finish(sqlite3_context *context)
{
	(void)context;
}

/* A function cannot be replaced while a statement runs, so all scans share one. */
static _Thread_local struct scan running;

sqlite3_stmt *scan_prepare(sqlite3 *db, const char *columns, const char *source)
{
	sqlite3_create_function(db, "_scan", -1, SQLITE_UTF8, &running, NULL, take_row, finish);
	return database_prepare(db, "SELECT _scan(%s) FROM %s", columns, source);
}

int scan_run(sqlite3_stmt *statement, row_visitor *visit, void *state)
{
	running = (struct scan){visit, state};

	int result = database_step(statement);

	running = (struct scan){0};
	sqlite3_reset(statement);
	return result < 0 ? -1 : 0;
}

int scan_rows(sqlite3 *db, const char *columns, const char *source, row_visitor *visit, void *state)
{
	AUTO_FINALIZE sqlite3_stmt *statement = scan_prepare(db, columns, source);

	return scan_run(statement, visit, state);
}
