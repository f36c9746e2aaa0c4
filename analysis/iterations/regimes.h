/* A run may have two different loops, one after the other, as when LAMMPS integrates and then
 * minimises. A marker that occurs in both counts the steps of neither. */
#pragma once

#include "analysis/iterations/marker.h"

struct regime {
	struct stretch stretch;
	int64_t marks; /* how many lie in it */
};

/* The two parts of a window. */
struct regimes {
	struct regime main; /* whose loop has more work */
	struct regime other;
};

/* Returns whether the marks' early rounds have next to nothing in common with their late ones. */
bool regimes_find(struct regimes *regimes, const struct sequence *sequence,
		  const struct marks *marks, struct stretch window);
