/* Spreads the work of each component evenly over its ranks.
 *
 * The run is cut into rounds at the collectives that all of a component's ranks take part in, since
 * the slow rank may be another one each time. Where the ranks make the same calls in a round, each
 * stretch of work becomes the mean of its counterparts. Elsewhere each rank's stretches are scaled
 * alike, so that the ranks' sums are equal. GPU work is evened out by its sum over the whole run.
 */
#pragma once

#include "analysis/predict/subject.h"

/* It evens out the work as `changes` has made it. */
int balance_apply(struct changes *changes, struct subject *subject, text_list *assumptions);
