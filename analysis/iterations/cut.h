/* From a marker's marks to the spans of the iterations. */
#pragma once

#include "analysis/iterations/marker.h"

struct cut {
	struct span *spans;
	size_t count;
	size_t capacity;
};

enum marks_kind {
	MARKS_FOUND,  /* some may be of start-up and shut-down */
	MARKS_GIVEN,  /* each lies in an iteration */
	MARKS_STATED, /* each begins one */
};

/* Leaves out iterations that are not whole. Changes `marks`. */
void cut_at_marks(struct cut *cut, const struct sequence *sequence, struct marks *marks,
		  enum marks_kind kind);

/* Adds an iteration, if there is room and all of it was recorded. */
void cut_add(struct cut *cut, const struct sequence *sequence, struct span span);
