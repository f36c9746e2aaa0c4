/* A coupled program often makes calls only in the steps in which it exchanges a field, and each
 * field has a period of its own. The calls then repeat only every so many steps. Between them lie
 * stretches of work that are whole multiples of one step's: its "beat". */
#pragma once

#include "analysis/iterations/cut.h"

/* Replaces the cut, if the sequence has such beats and they are more than its iterations.
 * `*steps_a_beat` is the same for all ranks of a program, and is found if it is 0. */
void beats_cut(struct cut *cut, const struct sequence *sequence, int64_t *steps_a_beat);
