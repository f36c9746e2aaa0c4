/* The main loop of each rank, and its iterations. docs/iterations.md explains how they are found:
 *
 *     sequence.c   a thread's calls, as a string of tokens
 *     given.c      the marker that the user gives
 *     ranges.c     or else a repeated range
 *     levels.c     or else the places that recur in that string, at every period
 *     cycles.c     one of which goes by the sizes of messages
 *     choice.c     which of those periods is the time step, by how they nest (nesting.c)
 *     regimes.c    and which loop is meant, if one follows another
 *     cut.c        from the places to spans of time
 *     beats.c      the steps of a coupled program that make no call
 *     numbering.c  the same numbers on all ranks
 */
#pragma once

#include "model/needs.h"

/* All zeros for a rank without a loop. */
struct loop {
	/* In order. They follow each other without gaps, except where nothing was recorded. The
	 * same index is the same step on all ranks that share a `leader`. */
	struct span *iterations;
	size_t count;
	struct span span; /* of them all: start-up comes before, and shut-down after */
	/* The same without the first iterations, if those are much slower: lazy start-up. */
	struct span steady;
	int64_t work_ns; /* within `span`, outside MPI and waits for the GPU */
	uint32_t thread; /* which runs it */
	uint32_t leader; /* the rank by which it is numbered */
};

struct iterations {
	const struct model *model;
	struct loop *loops; /* by rank, as in the model */
	struct span *spans; /* holds their `iterations` */
};

/* `marker` is what --iteration gives, or NULL. Call
 * iterations_free() before model_free(), even if this fails. */
int iterations_find(struct iterations *iterations, const struct model *model,
		    const struct needs *needs, const char *marker);
/* Loads the model too, for a reader that needs no more. Free both even if it fails. */
int iterations_load(struct iterations *iterations, struct model *model, sqlite3 *db,
		    const char *marker);

/* How many of the first iterations are far slower than the next: lazy start-up. */
size_t iterations_warm_up(const struct span *spans, size_t count);

void iterations_free(struct iterations *iterations);
