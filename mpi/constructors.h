/* Inter-communicators between worlds. Each side can only name its own half; the two processes
 * that know what the halves share record that as a link, and merge joins them. */
#pragma once

#include "mpi/comm.h"

/* Ends a call that began with before_constructor(). `link` may be RECORD_NULL. */
void constructor_add_half(struct call *call, word made, int64_t link);

/* Files the inter-communicator to the processes that spawned this one, if there are any. */
void spawn_find_parent(void);
