/* What the counters of --gpu-metrics-devices add up to, for the summary of `trace analyze`. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "report/store/database.h"

/* Prints nothing for a run without them. */
void gpu_totals_print(FILE *file, sqlite3 *db);

/* An array with the rows of the view `gpu_totals`. */
json_t *gpu_totals_json(sqlite3 *db);
