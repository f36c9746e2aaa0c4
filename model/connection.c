#include "model/connection.h"

#include <string.h>
#include <strings.h>

#include "base/failure.h"
#include "model/frames.h"
#include "model/open.h"
#include "report/store/sql_functions.h"

struct offer {
	const struct sql_module *table;
	table_maker *make;
	void *context;
};

/* The computed table that this thread's latest statement named before it was made. */
static _Thread_local const struct offer *wanted;

static bool is_among(const char *word, const char *const *list)
{
	while (*list && strcasecmp(*list, word) != 0)
		list++;
	return *list;
}

static bool pragma_only_reads(const char *name, const char *argument)
{
	static const char *const asking[] = {
		"table_info",  "table_xinfo",	  "table_list",	 "index_info",	     "index_list",
		"index_xinfo", "integrity_check", "quick_check", "foreign_key_list", NULL};

	return !argument || is_among(name, asking);
}

static int authorize(void *unused, int action, const char *first, const char *second,
		     const char *schema, const char *trigger)
{
	static const char *const unsafe_functions[] = {"load_extension", "fts3_tokenizer", NULL};

	(void)unused;
	(void)trigger;
	switch (action) {
	case SQLITE_SELECT:
	case SQLITE_READ:
	case SQLITE_RECURSIVE:
	case SQLITE_TRANSACTION:
	case SQLITE_SAVEPOINT:
		return SQLITE_OK;
	case SQLITE_FUNCTION:
		return is_among(second, unsafe_functions) ? SQLITE_DENY : SQLITE_OK;
	case SQLITE_PRAGMA:
		return pragma_only_reads(first, second) ? SQLITE_OK : SQLITE_DENY;
	case SQLITE_UPDATE:
		/* SQLite asks this when it first meets a table function such as json_each(). */
		if (strcmp(first, "sqlite_master") == 0)
			return SQLITE_OK;
		break;
	default:
		break;
	}
	return schema && strcmp(schema, "temp") == 0 ? SQLITE_OK : SQLITE_DENY;
}

void query_guard(sqlite3 *db)
{
	functions_register(db);
	frames_register(db);
	/* VACUUM INTO attaches its target, so this stops it too. */
	sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
	sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_set_authorizer(db, authorize, NULL);
}

sqlite3 *query_open(const char *name)
{
	sqlite3 *db = model_open(name);

	if (db)
		query_guard(db);
	return db;
}

/* SQLite turns to a module of the same name only when no table or view has it. */
static int note_wanted(sqlite3 *db, void *offer, int count, const char *const *words,
		       sqlite3_vtab **table, char **error)
{
	(void)db;
	(void)count;
	(void)table;
	wanted = offer;
	*error = sqlite3_mprintf("%s is made when a query first selects from it", words[0]);
	return SQLITE_ERROR;
}

void query_offer(sqlite3 *db, const struct sql_module *tables, table_maker *make, void *context)
{
	static const sqlite3_module module = {.xConnect = note_wanted};

	for (; tables->name; tables++) {
		struct offer *offer = allocate(1, sizeof(*offer));

		*offer = (struct offer){tables, make, context};
		sqlite3_create_module_v2(db, tables->name, &module, offer, free);
	}
}

sqlite3_stmt *query_create_table(sqlite3 *db, const struct sql_module *table)
{
	if (database_run(db, "%s", table->sql) < 0)
		return NULL;
	return database_prepare_insert(db, "temp", table->name);
}

/* Adds the cure to SQLite's latest error. */
static int explain(sqlite3 *db)
{
	const char *cause = sqlite3_errmsg(db);
	int code = sqlite3_errcode(db);

	if (code == SQLITE_AUTH || code == SQLITE_READONLY)
		return fail("a query may only read the report (%s); CREATE TEMP TABLE and CREATE "
			    "TEMP VIEW are allowed",
			    cause);
	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
		return fail(
			"the report is damaged (%s); copy it again, or merge the rank files anew",
			cause);
	return fail("the query failed: %s", cause);
}

/* The same for a statement that SQLite would not take. */
static int explain_refusal(sqlite3 *db)
{
	if (sqlite3_errcode(db) != SQLITE_ERROR)
		return explain(db);
	return fail("the query failed: %s; it may only read the views and columns that `trace sql "
		    "REPORT --schema` lists",
		    sqlite3_errmsg(db));
}

int query_next(sqlite3 *db, const char **sql, sqlite3_stmt **statement)
{
	*statement = NULL;
	while (**sql && !*statement) {
		const char *rest;

		wanted = NULL;
		if (sqlite3_prepare_v2(db, *sql, -1, statement, &rest) == SQLITE_OK)
			*sql = rest;
		else if (!wanted)
			return explain_refusal(db);
		else if (wanted->make(db, wanted->table, wanted->context) < 0)
			return -1;
	}
	return *statement != NULL;
}

int query_print(sqlite3 *db, const char *sql, struct printer *printer)
{
	for (;;) {
		AUTO_FINALIZE sqlite3_stmt *statement = NULL;
		int result = query_next(db, &sql, &statement);

		if (result <= 0)
			return result;
		if (printer_rows(printer, statement) < 0)
			return explain(db);
	}
}

int query_print_schema(sqlite3 *db, const struct sql_module *tables, struct printer *printer)
{
	int result = database_run(db, "SAVEPOINT listing");

	/* Empty, and only for as long as it takes to list them. */
	for (const struct sql_module *table = tables; result == 0 && table->name; table++)
		result = database_run(db, "%s", table->sql);
	if (result == 0)
		result = query_print(
			db,
			"SELECT name AS view, (SELECT group_concat(name, ', ') FROM "
			"pragma_table_info(m.name)) AS columns FROM (SELECT name FROM sqlite_master "
			"UNION SELECT name FROM sqlite_temp_master) m WHERE name NOT GLOB '_*' "
			"ORDER BY name GLOB '[A-Z]*', name",
			printer);
	sqlite3_exec(db, "ROLLBACK TO listing; RELEASE listing", NULL, NULL, NULL);
	return result;
}
