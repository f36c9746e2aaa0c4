/* The critical path: the chain of work, through ranks, threads and GPU streams, with no waiting in
 * it, that ends with the last rank of a step. Only shortening that work shortens the run. */
#pragma once

#include "analysis/waits.h"

struct path_segment {
	struct span span;
	uint32_t thread;
	const struct gpu_work *work; /* NULL on the host */
	uint32_t event;		     /* the call or GPU work, or else `range` */
	uint32_t range;
};

typedef void segment_visitor(void *state, const struct path_segment *segment);

/* Step by step, each in order of time. A host's time that was not recorded is left out. */
void path_visit(const struct model *model, const struct waits *waits, segment_visitor *visit,
		void *state);
