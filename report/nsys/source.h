/* An export of nsys, as the SQL of import.sql reads it. */
#pragma once

#include <stdbool.h>

#include "report/store/database.h"

bool is_nsys_export(const char *path);

/* Attaches the export as `nsys`, for reading, and makes the views of source.sql, the table
 * `left_out` of what else it recorded, and the function valid(text). */
int source_attach(sqlite3 *db, const char *path);
