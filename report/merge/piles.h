/* Matching messages, in two rounds. Both sides of a message are dealt into the same pile, from
 * whichever shares they come; then each pile is paired by itself. */
#pragma once

#include "report/clock/alignment.h"
#include "report/merge/round.h"

/* A piece of WORK_SIDES. */
int piles_deal(struct piece *piece, const char *path);

/* Adds up the sides that all shares dealt into each pile. */
int piles_count(const struct piece *lead, int64_t sides[MAX_PIECES]);

/* A piece of WORK_MESSAGES. It makes the pile's WORK_TRIPS file too. */
int piles_pair(struct piece *piece, const char *path);

/* Gives the alignment the messages that bear on the clocks. */
int piles_replay(const struct piece *lead, struct alignment *alignment);

/* Says in the merged report how many sides had no partner. */
int piles_diagnose(const struct piece *lead, sqlite3 *merged);
