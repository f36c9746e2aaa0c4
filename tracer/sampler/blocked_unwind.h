/* Finds the callers of a blocked thread, of whose registers the kernel tells only two. */
#pragma once

#include "tracer/sampler/remote.h"
#include "tracer/sampler/unwind.h"

/* Reads the stack with remote_read(). */
void unwind_blocked(struct space *space, const struct whereabouts *where, struct callers *callers);
