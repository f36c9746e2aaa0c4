/* The SQL console. Each query has a guarded connection of its own, which sees only the report. */
#include "viewer/routes/routes.h"

#include "analysis/tables.h"
#include "base/failure.h"
#include "model/connection.h"
#include "model/open.h"

enum {
	MAX_ROWS_SHOWN = 1000,
	MAX_ANSWER_BYTES = 8 * 1024 * 1024,
	/* The deadline cannot end a call such as instr() or LIKE, whose time is the product of its
	 * arguments' lengths. This still holds a row with a name and a symbol of the longest. */
	MAX_VALUE_BYTES = 128 * 1024,
	MAX_PATTERN_BYTES = 1000,
	MAX_CSV_BYTES = 64 * 1024 * 1024,
	STEPS_BETWEEN_CHECKS = 100,
};

static int put_result(FILE *out, sqlite3_stmt *statement)
{
	int columns = sqlite3_column_count(statement);
	int result;

	fputs("{\"columns\":[", out);
	for (int column = 0; column < columns; column++) {
		fputs(column ? "," : "", out);
		reply_text(out, sqlite3_column_name(statement, column));
	}
	fputs("],\"rows\":[", out);
	for (int rows = 0; (result = database_step(statement)) > 0; rows++) {
		if (rows == MAX_ROWS_SHOWN || ftell(out) > MAX_ANSWER_BYTES)
			break;
		fputs(rows ? "," : "", out);
		for (int column = 0; column < columns; column++) {
			putc(column ? ',' : '[', out);
			reply_value(out, statement, column);
		}
		putc(']', out);
	}
	fprintf(out, "],\"has_more\":%s}", result > 0 ? "true" : "false");
	return result < 0 ? -1 : 0;
}

static int put_results(FILE *out, sqlite3 *db, const char *sql)
{
	bool has_items = false;

	fputs("{\"results\":[", out);
	for (;;) {
		AUTO_FINALIZE sqlite3_stmt *statement = NULL;
		int result = query_next(db, &sql, &statement);

		if (result <= 0) {
			fputs("]}", out);
			return result;
		}
		reply_comma(out, &has_items);
		if (put_result(out, statement) < 0)
			return -1;
	}
}

static sqlite3 *connect_guarded(struct request *request)
{
	sqlite3 *db = model_open_file(request->viewer->cache.report);

	if (!db)
		return NULL;
	query_guard(db);
	tables_offer(db, NULL);
	sqlite3_limit(db, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
	sqlite3_limit(db, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, MAX_PATTERN_BYTES);
	return db;
}

int route_sql(struct request *request)
{
	AUTO_CLOSE sqlite3 *db = connect_guarded(request);

	if (!db)
		return -1;
	deadline_watch(db, &request->session->deadline_ns);
	return put_results(request->out, db, request->body) < 0 ? request_is_bad(request) : 0;
}

static int is_too_much(void *context)
{
	const struct request *request = context;

	return ftell(request->out) > MAX_CSV_BYTES ||
	       deadline_in(0) > request->session->deadline_ns;
}

int route_csv(struct request *request)
{
	AUTO_CLOSE sqlite3 *db = connect_guarded(request);
	struct printer printer = {.file = request->out, .format = PRINT_CSV};

	if (!db)
		return -1;
	sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, is_too_much, request);
	if (query_print(db, request->body, &printer) == 0)
		return printer_finish(&printer);
	if (ftell(request->out) > MAX_CSV_BYTES)
		fail("the rows come to over 64 MiB; `trace sql --format csv` has no limit");
	return request_is_bad(request);
}
