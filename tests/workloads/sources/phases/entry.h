/* What entry.c passes on to. */
#pragma once

#include "collectors/core/collector.h"

EXPORTED uint64_t trace_phases_begin(const char *name, int iteration);
EXPORTED void trace_phases_end(uint64_t phase);
