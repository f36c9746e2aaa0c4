/* Makes reports of the logs among a merge's inputs, in the work folder. */
#pragma once

#include "base/work_pool.h"
#include "report/merge/inputs.h"

/* A log that cannot be read gets a `problem`. Fails if a report cannot be written. */
int logs_convert(struct merge_inputs *inputs, struct work_pool *pool);

/* A work item of WORK_LOGS. Its own file is empty. */
int logs_convert_some(struct merge_item *item, const char *path);
