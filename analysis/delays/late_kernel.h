/* Which kernel made a rank wait for its GPU longer than another rank did. */
#pragma once

#include "analysis/delays/delay.h"

/* Gives the finding the kernel's place in the source, and returns a sentence after a space,
 * which the caller frees. NULL if no kernel has much of `extra_ns`. */
char *late_kernel_explain(struct analysis *analysis, const struct delay *delay, uint32_t other,
			  int64_t extra_ns, struct finding *finding);
