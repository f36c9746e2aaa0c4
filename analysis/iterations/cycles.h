/* Where a step makes the same few calls over and over, the sizes of its messages still tell how
 * many of them make a step. A "cycle" is the period with which calls and sizes recur. In a particle
 * code the sizes change every few steps, so the cycle holds only for short runs. */
#pragma once

#include "analysis/iterations/marker.h"

/* Marks the call in each cycle that follows the most work. Finds none without messages. */
void cycles_find_marks(struct marks *marks, const struct sequence *sequence, struct stretch within);
