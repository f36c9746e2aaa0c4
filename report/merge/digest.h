/* A small report of the whole run, made before anything else is copied. It has what identifies the
 * communicators, and a sample of the collectives for the clocks to be tightened by. */
#pragma once

#include "report/merge/copy.h"

/* A work item of WORK_DIGEST: one share's rows. */
int digest_make(struct merge_item *item, const char *path);

/* Makes WORK_COMMS of those. */
int digest_join(const struct merge_item *lead, const char *path);

/* Adds the communicators to the merged report. */
int digest_copy_comms(const struct merge_item *lead, sqlite3 *merged);
