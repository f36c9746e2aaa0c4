/* Where each rank of a running, hung or killed job is. */
#pragma once

#include "model/printer.h"

/* Below a table of calls, it also prints the hangs. */
int status_print(sqlite3 *db, struct printer *printer, bool by_stack);
