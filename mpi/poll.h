/* Calls that ask whether something has happened. before_poll() starts one. */
#pragma once

#include "mpi/call.h"

/* Follows the real call. A poll that found nothing may join the loop before it, and then has no
 * event of its own. */
void poll_end(struct call *call, bool has_found);

/* Writes the event of the poll in progress, if any, so that a callback's call can follow it. */
void poll_write_open(void);

/* Brings the counts of this thread's loop up to date. */
void poll_write_counts(void);
