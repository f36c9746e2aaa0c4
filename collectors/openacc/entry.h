/* What entry.c passes on to. */
#pragma once

#include "collectors/core/collector.h"
#include "collectors/openacc/abi.h"

EXPORTED void trace_openacc_register(acc_registrar *add);
