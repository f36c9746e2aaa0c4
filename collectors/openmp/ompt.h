/* The tool interface of LLVM's, Intel's and NVIDIA's runtimes. */
#pragma once

#include "collectors/core/intercept.h"

/* Of ompt_start_tool(), by which a runtime looks for a tool within the program. */
extern const struct interception ompt_searches;
