/* Which of a sequence's periods is the time step. */
#pragma once

#include "analysis/iterations/marker.h"

/* No marker if nothing recurs. `period_ns` is the mean time of a step on other ranks of the
 * program, or 0. Looks only at the window, and uses `marks` as room. */
struct marker choose_marker(const struct sequence *sequence, struct stretch window,
			    int64_t period_ns, struct marks *marks);
