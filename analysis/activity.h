/* What a thread was doing, moment by moment. */
#pragma once

#include "model/events.h"

struct activity {
	struct span span;
	uint32_t call;	/* the call that it was in; of nested ones, MPI's or CUDA's */
	uint32_t range; /* the range that it had begun last and not ended */
};

/* Goes through one thread, only forwards. Set `model` and `thread`, and zero the rest. */
struct activity_reader {
	const struct model *model;
	uint32_t thread;
	size_t position;
	VECTOR(uint32_t) calls;
	VECTOR(uint32_t) ranges;
};

/* Whether the call is MPI's or CUDA's. */
static inline bool activity_is_library_call(const struct model *model, uint32_t call)
{
	return model_is_mpi(model, call) || model_family(model, call) == FAMILY_DEVICE_CALL;
}

/* Takes the first activity off `*rest`. Returns false if that is empty. */
bool activity_next(struct activity_reader *reader, struct span *rest, struct activity *activity);

static inline void activity_rewind(struct activity_reader *reader)
{
	reader->position = reader->calls.count = reader->ranges.count = 0;
}

void activity_reader_free(struct activity_reader *reader);

/* One reader for each of the model's threads. */
struct activity_reader *activity_readers_new(const struct model *model);
void activity_readers_free(struct activity_reader *readers);
