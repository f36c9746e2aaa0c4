/* From samples to how much each stretch of work changes.
 *
 * Most stretches are shorter than the time between two samples. So samples are pooled among
 * stretches that are alike, in a tree that gets finer with each level: the same program, between
 * the same two calls, of about the same length, on the same rank, and a long stretch by itself. A
 * branch goes by its own samples only if they differ from its siblings' by more than chance. The
 * others share one estimate, since noise among the ranks would look like imbalance to a replay.
 */
#pragma once

#include "analysis/predict/subject.h"

/* `values` has, for each of the subject's samples, what the work at that moment gets longer by: -1
 * if it is gone. Returns the standard error of all that is added, as a part of it. */
double sampled_savings_apply(struct changes *changes, const struct subject *subject,
			     const float *values);
