/* The marker that a user gives with --iteration: the name of a range, mark, call or kernel; or a
 * function or FILE:LINE, which the report's stacks are searched for. */
#pragma once

#include "analysis/iterations/marker.h"

/* Where a thread was seen to be. */
struct sighting {
	uint32_t thread;
	uint32_t event; /* the call; 0 for a sample */
	int64_t time;
	int64_t stack;
	int64_t frame; /* that of the given function or line in the stack; 0 if it has none */
};

struct given {
	const struct model *model;
	bool *is_named;			   /* by name; NULL if the marker is a function or line */
	VECTOR(struct sighting) sightings; /* by thread and time */
	size_t *counts;			   /* by thread: its events or sightings that match */
};

/* Fails if nothing in the report matches. Call given_free() even then. */
int given_load(struct given *given, const struct model *model, const char *text);
void given_free(struct given *given);

/* One mark for each time that the sequence's thread came to the marker. Returns whether each mark
 * is where its iteration begins. */
bool given_find_marks(struct marks *marks, const struct given *given,
		      const struct sequence *sequence);
