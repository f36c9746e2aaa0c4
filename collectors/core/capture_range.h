/* --capture-range: a process records only between its own marks. Any thread may call these. */
#pragma once

#include "collectors/core/collector.h"

/* The program reached the start of a range. Returns whether that turned capture on. */
EXPORTED bool trace_core_range_opens(enum capture_trigger trigger);

/* It reached the end. With --kill, this signals the process once the last range is over. */
EXPORTED void trace_core_range_closes(enum capture_trigger trigger);
