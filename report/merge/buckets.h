/* Matching messages, in two rounds. Both sides of a message are put into the same bucket, from
 * whichever shares they come; then each bucket is paired by itself. */
#pragma once

#include "report/clock/alignment.h"
#include "report/merge/round.h"

/* A work item of WORK_SIDES. */
int buckets_fill(struct merge_item *item, const char *path);

/* Adds up the sides that all shares put into each bucket. */
int buckets_count(const struct merge_item *lead, int64_t sides[MAX_WORK_ITEMS]);

/* A work item of WORK_MESSAGES. It makes the bucket's WORK_TRIPS file too. */
int buckets_pair(struct merge_item *item, const char *path);

/* Gives the alignment the messages that bear on the clocks. */
int buckets_replay(const struct merge_item *lead, struct alignment *alignment);

/* Says in the merged report how many sides had no partner. */
int buckets_diagnose(const struct merge_item *lead, sqlite3 *merged);
