/* Host backtraces, for failed calls and allocations. Each distinct one is recorded once. */
#pragma once

#include "collectors/cuda/calls.h"

/* The number of the backtrace from where the program made `call`, which is still in progress. */
int64_t backtrace_of(const struct call *call);
