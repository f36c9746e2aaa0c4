/* Makes reports of the logs among a merge's inputs, in the work folder. */
#pragma once

#include "report/merge/crew.h"
#include "report/merge/inputs.h"

/* A log that cannot be read gets a `problem`. Fails if a report cannot be written. */
int logs_convert(struct merge_inputs *inputs, struct crew *crew);

/* A piece of WORK_LOGS. Its own file is empty. */
int logs_convert_some(struct piece *piece, const char *path);
