/* Runs the job again on paper, with a network on which MPI calls take no time of their own: a call
 * ends as soon as what it needs has been sent. */
#pragma once

#include "model/needs.h"

struct replayed {
	int64_t mpi_ns;	      /* what the thread really spent in MPI, within its active span */
	int64_t ideal_end_ns; /* when that span would have ended */
};

/* One for each thread. The caller frees them. */
struct replayed *replay(const struct model *model, const struct needs *needs);
