/* Every table, record type, role and view, as generated from the records.def and views.sql files.
 */
#pragma once

#include <stddef.h>

#include "common/record.h"
#include "common/roles.h"

enum column_type {
	/* Ids, which merge renumbers. */
	COLUMN_TASK,
	COLUMN_PROCESS,
	COLUMN_THREAD,
	COLUMN_EVENT,
	COLUMN_NAME,
	/* Times, which merge moves. */
	COLUMN_TIME,
	COLUMN_DURATION,
	/* Values. */
	COLUMN_INT,
	COLUMN_REAL,
	COLUMN_TEXT,
	/* Fields of an event that are stored with its name. */
	COLUMN_DOMAIN,
	COLUMN_CATEGORY,
	COLUMN_COLOR,
};

struct column {
	const char *name;
	enum column_type type;
	bool is_key;
};

struct table {
	const char *name;
	const struct column *columns;
	int column_count;
	bool copied_by_merge;
};

enum record_form {
	FORM_UNKNOWN,
	FORM_BUILTIN,
	FORM_BEGIN,
	FORM_MARK,
	FORM_COMPLETE,
	FORM_DETAIL,
	FORM_ROW,
	FORM_FACT,
	FORM_SIGNAL,
};

/* Whom a fact is about. */
enum fact_owner {
	OF_IMAGE,
	OF_PID,
	OF_TASK,
	OF_RUN,
};

struct record_kind {
	enum record_form form;
	const char *source;
	const char *kind;
	bool demangle;
	int table; /* an index into catalog_tables, or -1 */
	const struct column *fields;
	int field_count;
	enum fact_owner owner;
	bool is_series;
};

struct role_rule {
	const char *text;
	enum role role;
};

struct role_rules {
	const struct role_rule *items;
	size_t count;
};

/* The first rule that fits counts. */
struct source_roles {
	const char *source;
	struct role_rules names; /* sorted */
	struct role_rules patterns;
	struct role_rules kinds;
};

struct view {
	const char *name;
	const char *sql; /* what follows "CREATE VIEW ", without the semicolon */
};

extern const struct table catalog_tables[];
extern const int catalog_table_count;
extern const struct record_kind catalog_records[RECORD_TYPES];
extern const struct source_roles catalog_roles[]; /* ends with a NULL source */
extern const struct view catalog_view_list[];
extern const int catalog_view_count;

/* The role of a row of `_names`. Any argument may be NULL. */
enum role role_of(const char *source, const char *kind, const char *name);
