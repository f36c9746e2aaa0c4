/* Who sent how much to whom, as the table view_matrix (sender, receiver, messages, bytes). Sender
 * and receiver are bands of rank ids, or -1 for a rank that the index lacks. */
#pragma once

#include "display/tracks/tracks.h"

enum {
	MAX_BANDS = 64,
};

/* How many ranks the overview takes together, so as to have no more than MAX_BANDS rows. */
static inline size_t band_ranks(size_t ranks)
{
	return ranks ? (ranks + MAX_BANDS - 1) / MAX_BANDS : 1;
}

int matrix_build(const struct tracks *tracks, const char *schema);
