/* What a function of a sample was holding in its registers, or had put aside for a call. */
#pragma once

#include "tracer/sampler/unwind.h"

enum {
	MAX_LIVE_VALUES = 32,
};

struct live_values {
	int count;
	uint64_t values[MAX_LIVE_VALUES]; /* those that are surest to be in use come first */
	const uint8_t *frame;		  /* all that it has on the stack, stale or not */
	size_t frame_bytes;
};

/* For the caller at `index`, whose registers the state must have asked for. */
struct live_values live_values_of(const struct thread_state *state, const struct callers *callers,
				  uint32_t index);

bool live_values_have(const struct live_values *live, uint64_t value);
bool live_frame_has(const struct live_values *live, uint64_t value);
