/* Opens a report of any release as one of today's: with today's views, and with an empty stand-in
 * for each table that it lacks. So an old report gets new fixes. Its file is never changed, and
 * plain SQLite clients go on seeing the views that it was written with.
 *
 * Close the connections with sqlite3_close_v2().
 */
#pragma once

#include "report/store/database.h"

/* `name` is what a user calls REPORT. */
sqlite3 *model_open(const char *name);

sqlite3 *model_open_file(const char *path);

/* The same for the connection that report_open() gave, or for NULL. It takes that over. */
sqlite3 *model_adopt(sqlite3 *db);

/* `db` must have been opened with SQLITE_OPEN_READWRITE and SQLITE_OPEN_URI, and be in no
 * transaction. */
int model_attach(sqlite3 *db, const char *path, const char *schema);
