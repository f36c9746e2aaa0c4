/* A stored row has no names, so whoever reads pages takes each value by its position. These checks
 * keep a column that has moved from being read as another. */
#pragma once

#include "report/catalog.h"

/* Fails unless the table that a file's CREATE TABLE made has the catalog's columns in their places,
 * and the same key. Either may have more at the end, since another release may have written it. */
int columns_check_stored(const struct table *table, const char *create_sql);

/* The catalog's table, for code that knows where its columns are. Asserts that they begin with
 * `names`, such as "event_id, comm". */
const struct table *catalog_table_with(const char *name, const char *names);
