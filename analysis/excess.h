/* What the odd iterations of a series would lack if they were usual. gains.c replays the run so. */
#pragma once

#include "analysis/contrast.h"

/* The finding must have its cause, which tells whether to take from the host's work, the GPU's or
 * the MPI calls. */
void excess_add(struct finding *finding, const struct analysis *analysis,
		const struct series *series, const uint8_t *kinds);
