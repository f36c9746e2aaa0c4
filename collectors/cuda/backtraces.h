/* Host backtraces, for failed calls and allocations. Each distinct one is named once. */
#pragma once

#include "collectors/cuda/calls.h"

/* The number of the backtrace from where the program made `call`, which is still in progress.
 * After a call that failed, the program may end its job at once, so this waits for the names. */
int64_t backtrace_of(const struct call *call, bool has_failed);
