/* Every table and record type, as generated from the records.def and views.sql files. */
#pragma once

#include "common/record.h"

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

enum record_role {
	ROLE_UNKNOWN,
	ROLE_BUILTIN,
	ROLE_BEGIN,
	ROLE_MARK,
	ROLE_SPAN,
	ROLE_DETAIL,
	ROLE_ROW,
	ROLE_FACT,
	ROLE_SIGNAL,
};

/* Whom a fact is about. */
enum fact_owner {
	OF_IMAGE,
	OF_PID,
	OF_TASK,
	OF_RUN,
};

struct record_kind {
	enum record_role role;
	const char *source;
	const char *kind;
	bool demangle;
	int table; /* an index into catalog_tables, or -1 */
	const struct column *fields;
	int field_count;
	enum fact_owner owner;
	bool is_series;
};

extern const struct table catalog_tables[];
extern const int catalog_table_count;
extern const struct record_kind catalog_records[RECORD_TYPES];
extern const char catalog_views[];
