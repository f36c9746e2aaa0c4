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

int scan_rows(sqlite3 *db, const char *columns, const char *source, row_visitor *visit, void *state)
{
	/* A function cannot be replaced while a statement runs, so all scans share one. */
	static _Thread_local struct scan scan;
	int64_t nothing;

	sqlite3_create_function(db, "_scan", -1, SQLITE_UTF8, &scan, NULL, take_row, finish);
	scan = (struct scan){visit, state};

	int result = database_integer(db, &nothing, "SELECT _scan(%s) FROM %s", columns, source);

	scan = (struct scan){0};
	return result;
}
