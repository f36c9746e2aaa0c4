/* What entry.c passes on to. */
#pragma once

#include "collectors/core/collector.h"

struct extension;

EXPORTED int trace_nvtx_inject(const void *(*get_export_table)(uint32_t id));
EXPORTED int trace_nvtx_inject_extension(const struct extension *extension);
