/* Compares runs of one problem on several numbers of ranks; scaling.sql has the rules. */
#pragma once

#include "model/printer.h"

/* `reports` are the runs' names, in any order. `marker` is what --iteration gives, or NULL.
 * Finishes the printer. */
int scaling_print(char *const reports[], size_t count, const char *marker, struct printer *printer);
