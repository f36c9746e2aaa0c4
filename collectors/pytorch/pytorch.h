/* What pytorch_ranges.py calls. */
#pragma once

#include "collectors/core/collector.h"

/* Has PyTorch tell us of its operators and record_functions. Returns whether modules and backward
 * passes are wanted too. */
EXPORTED bool trace_pytorch_observe(void);

EXPORTED event_ref trace_pytorch_begin(const char *name);
EXPORTED void trace_pytorch_end(event_ref range);

EXPORTED void trace_pytorch_give_up(const char *reason);
