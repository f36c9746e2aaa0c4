/* From a marker's marks to the spans of the iterations. */
#pragma once

#include "analysis/iterations/marker.h"

struct cut {
	struct span *spans;
	size_t count;
	size_t capacity;
};

/* Leaves out the marks of start-up and shut-down, and iterations that are not whole. Changes
 * `marks`. */
void cut_at_marks(struct cut *cut, const struct sequence *sequence, struct marks *marks,
		  bool is_stated);

/* Adds an iteration, if there is room and all of it was recorded. */
void cut_add(struct cut *cut, const struct sequence *sequence, struct span span);
