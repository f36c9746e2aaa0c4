/* The ranks of a running, hung or killed job, grouped by where their main threads were last seen.
 */
#pragma once

#include "model/printer.h"

int status_print_stacks(sqlite3 *db, struct printer *printer);
