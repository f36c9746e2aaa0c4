/* A thread's calls and ranges as a string of tokens, in which a loop shows as a repetition. A token
 * is a name; for a launch, the kernel's. What comes and goes with timing is left out: polls, calls
 * within calls, and the system's short calls. A "place" is an index into the string. */
#pragma once

#include "model/needs.h"

#define SHAPE_SIZED (UINT32_C(1) << 31) /* without it, a shape is just the token */

struct sequence {
	const struct model *model;
	const struct needs *needs;
	const struct thread *thread;
	size_t count;
	uint32_t *tokens;
	/* A token with the sizes and senders of the messages that its call got; see SHAPE_SIZED. */
	uint32_t *shapes;
	uint32_t *events;
	/* The thread's time outside waits for ranks and GPUs, up to each place. One more entry has
	 * that up to the end. */
	int64_t *work_ns;
	uint64_t *block_masks;

	uint32_t *stems;   /* by name: one for all of "step 1", "step 2" and so on; may be NULL */
	bool *is_coupling; /* by event: it exchanged with another program; may be NULL */
	uint32_t *kernels; /* by event: the name of what it launched; may be NULL */
};

/* The places from `first` to before `end`. */
struct stretch {
	size_t first;
	size_t end;
};

/* Makes room for any thread of the model. Call sequence_end() even if it fails. */
int sequence_begin(struct sequence *sequence, const struct model *model, const struct needs *needs);
void sequence_end(struct sequence *sequence);

void sequence_read(struct sequence *sequence, uint32_t thread);

/* A bit for each token of the stretch. Different tokens may share one. */
uint64_t sequence_mask(const struct sequence *sequence, struct stretch stretch);

bool sequence_is_same(const struct sequence *sequence, struct stretch one, struct stretch other);
bool sequence_has_same_shapes(const struct sequence *sequence, struct stretch one,
			      struct stretch other);

/* Whether a call of the stretch exchanged with another program. */
bool sequence_is_coupled(const struct sequence *sequence, struct stretch stretch);

/* The time of the GPU work that any thread of the process launched during the stretch. */
int64_t sequence_gpu_ns(const struct sequence *sequence, struct stretch stretch);

/* How many places start before `time`. */
size_t sequence_place_at(const struct sequence *sequence, int64_t time);

/* When the work before the call at a place began. `place` may be the count. */
int64_t sequence_work_start(const struct sequence *sequence, size_t place);

static inline size_t stretch_length(struct stretch stretch)
{
	return stretch.end - stretch.first;
}

/* For the count, when the thread's activity ends. */
static inline int64_t sequence_start(const struct sequence *sequence, size_t place)
{
	return place < sequence->count ? sequence->model->events[sequence->events[place]].start
				       : sequence->thread->active.end;
}

static inline bool sequence_has_size(const struct sequence *sequence, size_t place)
{
	return sequence->shapes[place] & SHAPE_SIZED;
}

static inline enum role sequence_role(const struct sequence *sequence, size_t place)
{
	return model_role(sequence->model, sequence->events[place]);
}

static inline int64_t sequence_work_ns(const struct sequence *sequence, struct stretch stretch)
{
	return sequence->work_ns[stretch.end] - sequence->work_ns[stretch.first];
}

static inline int64_t sequence_work_before_ns(const struct sequence *sequence, size_t place)
{
	return sequence->work_ns[place] - (place ? sequence->work_ns[place - 1] : 0);
}
