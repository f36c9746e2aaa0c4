/* Tells the user, on standard error, what a report's `diagnostics` warn of. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

/* A line for each kind of trouble, however many ranks had it. A source that is empty on some ranks
 * only is not mentioned. `with_absences` adds the ranks that were left out on purpose. */
void report_say_warnings(sqlite3 *db, bool with_absences);
