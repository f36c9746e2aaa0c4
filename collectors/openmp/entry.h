/* What entry.c passes on to. */
#pragma once

#include "collectors/core/collector.h"

/* NULL if OpenMP is not wanted. */
EXPORTED struct tool *trace_openmp_tool(void);
