/* --capture-range: a task's processes record while any of them is between its marks. Any thread
 * may call these. */
#pragma once

#include "collectors/core/collector.h"

/* The program reached the start of a range. Returns whether that opened one. */
EXPORTED bool trace_core_range_opens(enum capture_trigger trigger);

/* It reached the end. With --kill, this signals the process once the last range is over. */
EXPORTED void trace_core_range_closes(enum capture_trigger trigger);
