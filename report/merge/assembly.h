/* The leader's part of a merge, once the inputs are surveyed: it has the rounds done in their
 * order, and writes the report. */
#pragma once

#include "base/work_pool.h"
#include "report/merge/inputs.h"
#include "report/merge/merge.h"

/* Returns 0; or BAD_INPUT, having left that input out, for another attempt to be made; or -1. */
int assemble(struct merge_inputs *inputs, const struct merge_request *request,
	     struct work_pool *pool, int attempt);
