/* Compares two runs; diff.sql has the rules. */
#pragma once

#include "model/printer.h"

#define DIFF_NO_LIMIT (-1.0)

/* Prints the comparison and finishes the printer. Returns 1, and says so on standard error, if
 * something got slower by more than the limit, or if there is a limit and `after` was cut short;
 * else 0, or -1. `marker` is what --iteration gives, or NULL. */
int diff_print(sqlite3 *before, sqlite3 *after, double limit_percent, const char *marker,
	       struct printer *printer);

/* Warns of what a run lacks. Returns 1 if it was cut short; else 0, or -1. */
int diff_warn_of_flaws(sqlite3 *db);
