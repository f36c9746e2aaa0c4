#include "report/store/database.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/failure.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "common/record.h"

/* Counting its memory makes SQLite take a lock for each allocation, which threads wait for. */
__attribute__((constructor)) static void configure(void)
{
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

static _Thread_local int latest_code;

bool database_ran_out(void)
{
	return latest_code == SQLITE_FULL || latest_code == SQLITE_IOERR_WRITE ||
	       latest_code == SQLITE_NOMEM;
}

int database_fail(sqlite3 *db)
{
	latest_code = sqlite3_extended_errcode(db);
	return fail("%s", sqlite3_errmsg(db));
}

int database_fail_with(int code)
{
	latest_code = code;
	return fail("%s", sqlite3_errstr(code));
}

int database_run(sqlite3 *db, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *sql = must_have(sqlite3_vmprintf(format, arguments));
	int result = sqlite3_exec(db, sql, NULL, NULL, NULL);

	va_end(arguments);
	sqlite3_free(sql);
	return result == SQLITE_OK ? 0 : database_fail(db);
}

static sqlite3_stmt *prepare(sqlite3 *db, const char *format, va_list arguments)
{
	char *sql = must_have(sqlite3_vmprintf(format, arguments));
	sqlite3_stmt *statement = NULL;

	if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
		database_fail(db);
	sqlite3_free(sql);
	return statement;
}

sqlite3_stmt *database_prepare(sqlite3 *db, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	sqlite3_stmt *statement = prepare(db, format, arguments);

	va_end(arguments);
	return statement;
}

int database_step(sqlite3_stmt *statement)
{
	if (!statement)
		return -1;

	int result = sqlite3_step(statement);

	if (result == SQLITE_ROW || result == SQLITE_DONE)
		return result == SQLITE_ROW;
	return database_fail(sqlite3_db_handle(statement));
}

int database_look_up(sqlite3_stmt *statement, int64_t key)
{
	if (!statement)
		return -1;
	sqlite3_reset(statement);
	sqlite3_bind_int64(statement, 1, key);
	return database_step(statement);
}

int database_integer(sqlite3 *db, int64_t *value, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	AUTO_FINALIZE sqlite3_stmt *statement = prepare(db, format, arguments);
	int result = database_step(statement);

	va_end(arguments);
	*value = result > 0 ? sqlite3_column_int64(statement, 0) : 0;
	return result < 0 ? -1 : 0;
}

const char *database_text(sqlite3_stmt *statement, int column)
{
	const unsigned char *text = sqlite3_column_text(statement, column);

	return text ? (const char *)text : "";
}

int64_t database_nullable(sqlite3_stmt *statement, int column)
{
	if (sqlite3_column_type(statement, column) == SQLITE_NULL)
		return RECORD_NULL;
	return sqlite3_column_int64(statement, column);
}

void database_bind_nullable(sqlite3_stmt *statement, int parameter, int64_t value)
{
	if (value == RECORD_NULL)
		sqlite3_bind_null(statement, parameter);
	else
		sqlite3_bind_int64(statement, parameter, value);
}

static int diagnose(sqlite3 *db, const char *table, struct diagnostic diagnostic,
		    const char *format, va_list arguments)
{
	static const char *const severities[] = {"info", "warning", "error"};
	const int64_t numbers[] = {diagnostic.step, diagnostic.rank, diagnostic.lost,
				   diagnostic.start, diagnostic.end};
	AUTO_FREE char *raw = NULL;

	if (vasprintf(&raw, format, arguments) < 0)
		must_have(NULL);

	AUTO_FREE char *message = utf8_escape(raw);
	AUTO_FINALIZE sqlite3_stmt *insert = database_prepare(
		db,
		"INSERT INTO %s (step, rank, lost, start, end, severity, code, message) "
		"VALUES (?, ?, ?, ?, ?, %Q, %Q, %Q)",
		table, severities[diagnostic.severity], diagnostic.code, message);

	for (int index = 0; insert && index < (int)COUNT_OF(numbers); index++)
		database_bind_nullable(insert, index + 1, numbers[index]);
	return database_step(insert);
}

int diagnose_task(sqlite3 *db, struct diagnostic diagnostic, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	int result = diagnose(db, "_diagnostics", diagnostic, format, arguments);

	va_end(arguments);
	return result;
}

int diagnose_merge(sqlite3 *db, struct diagnostic diagnostic, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	int result = diagnose(db, "_merge_diagnostics", diagnostic, format, arguments);

	va_end(arguments);
	return result;
}

sqlite3_stmt *database_prepare_insert(sqlite3 *db, const char *schema, const char *table)
{
	AUTO_FINALIZE sqlite3_stmt *all =
		database_prepare(db, "SELECT * FROM %s.%s", schema, table);
	sqlite3_str *marks = sqlite3_str_new(db);

	for (int column = 0; column < sqlite3_column_count(all); column++)
		sqlite3_str_appendall(marks, column ? ",?" : "?");
	return database_prepare(db, "INSERT INTO %s.%s VALUES (%z)", schema, table,
				sqlite3_str_finish(marks));
}

int database_insert(sqlite3_stmt *insert, int first, const int64_t *values, size_t count)
{
	for (size_t index = 0; index < count; index++)
		database_bind_nullable(insert, first + (int)index, values[index]);

	int result = database_step(insert);

	sqlite3_reset(insert);
	return result;
}
