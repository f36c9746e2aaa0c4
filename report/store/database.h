/* The few ways in which we use SQLite. Each function that fails has called fail(). */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/codes.h"

/* Finalizes a statement when its variable goes out of scope. */
#define AUTO_FINALIZE __attribute__((cleanup(finalize_indirectly)))

static inline void finalize_indirectly(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

/* The same for closing a connection. */
#define AUTO_CLOSE __attribute__((cleanup(close_indirectly)))

static inline void close_indirectly(sqlite3 **db)
{
	sqlite3_close_v2(*db);
}

/* Words SQLite's latest error, and returns -1. */
int database_fail(sqlite3 *db);
/* The same for an extended result code. */
int database_fail_with(int code);

/* Whether this thread's latest such error was for want of disk or memory, and so no input's fault.
 */
bool database_ran_out(void);

/* These take the format of sqlite3_mprintf(): %Q quotes a text or NULL, %lld is a long long. */
int database_run(sqlite3 *db, const char *format, ...);
sqlite3_stmt *database_prepare(sqlite3 *db, const char *format, ...);
/* The first column of the first row. No row, or NULL, gives 0. */
int database_integer(sqlite3 *db, int64_t *value, const char *format, ...);

/* Returns 1 for a row, 0 at the end, or -1. A NULL statement is a prepare that failed. */
int database_step(sqlite3_stmt *statement);

/* Runs the statement anew with `key` as its parameter, and returns as database_step() does. */
int database_look_up(sqlite3_stmt *statement, int64_t key);

/* A column's text; "" for NULL. */
const char *database_text(sqlite3_stmt *statement, int column);
/* A column's integer; RECORD_NULL for NULL. */
int64_t database_nullable(sqlite3_stmt *statement, int column);
/* Binds RECORD_NULL as NULL. */
void database_bind_nullable(sqlite3_stmt *statement, int parameter, int64_t value);

/* A statement that inserts a row of parameters into the table. */
sqlite3_stmt *database_prepare_insert(sqlite3 *db, const char *schema, const char *table);

/* Binds the values, in that way, from parameter `first` on; runs the statement; and resets it. */
int database_insert(sqlite3_stmt *insert, int first, const int64_t *values, size_t count);

/* A row of `diagnostics`. Numbers that do not apply are RECORD_NULL, as DIAGNOSTIC() sets them. */
struct diagnostic {
	enum severity severity;
	const char *code;
	int64_t step;
	int64_t rank;
	int64_t lost;
	int64_t start;
	int64_t end;
};

#define DIAGNOSTIC(severity, code)                                                                 \
	((struct diagnostic){(severity), (code), INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN,       \
			     INT64_MIN})

/* What a task says of itself, and what a merge found. The message has printf's format. */
int diagnose_task(sqlite3 *db, struct diagnostic diagnostic, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
int diagnose_merge(sqlite3 *db, struct diagnostic diagnostic, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
