/* Has the sampler unwind this thread's stack. */
#pragma once

#include "common/record.h"

/* Whether this process can have backtraces. */
bool backtrace_start(void);

/* Gives an event the stack as it is now. */
void backtrace_take(event_ref event);
