/* The ranks of an index, in at most MAX_BANDS bands of band_ranks() each. */
#pragma once

#include "display/index/matrix.h"

struct band {
	char *ranks; /* "3", or "0–15" */
	char *program;
	int64_t step;
	int64_t first_rank;
};

typedef VECTOR(struct band) band_list;

/* Adds those of `size` ranks each, from `first_id` to before `end_id`. */
int bands_read(band_list *bands, sqlite3 *db, size_t first_id, size_t end_id, size_t size);
void bands_free(band_list *bands);
