/* What entry.c passes on to. */
#pragma once

#include "collectors/core/collector.h"

EXPORTED int trace_cuda_inject(void);
