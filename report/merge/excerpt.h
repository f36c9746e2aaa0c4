/* The few rows of an input that the survey asks about, in a temporary database. SQLite takes longer
 * to parse a report's schema than merge takes for the rest of a small one, and only the leader
 * surveys. */
#pragma once

#include "report/store/database.h"

/* NULL after a failure. */
sqlite3 *excerpt_new(void);

/* Replaces the rows by the input's. Of a table that may be large, it takes only the last. */
int excerpt_fill(sqlite3 *excerpt, sqlite3 *input, bool *is_sharded);
