/* Host backtraces, for failed calls and allocations. Each distinct one is recorded once. */
#pragma once

#include "collectors/cuda/calls.h"

/* The number of the backtrace from where the program made `call`, which is still in progress.
 * Naming its frames can take a third of a second in a large program, so unless the program may be
 * about to die, that is left to backtraces_name(). */
int64_t backtrace_now(const struct call *call);
int64_t backtrace_later(const struct call *call);

/* Names the backtraces that wait, until the host's clock reaches the deadline. */
void backtraces_name(int64_t deadline_ns);
