/* What of an index is kept in memory. It does not change, so threads can share it. */
#pragma once

#include "display/index/lane.h"
#include "display/tracks/tracks.h"

struct indexed_rank {
	struct span life;
	span_set recorded;
	unsigned lanes;
};

struct indexed_track {
	int64_t rank_id;
	enum track_kind kind;
	int rows;
	int64_t gaps_track;
	bool has_standby;
};

struct layout {
	int64_t start;
	int64_t end;
	int64_t events;
	const char *totals_notice; /* for the user; NULL without --summary */
	VECTOR(struct indexed_rank) ranks;
	VECTOR(struct indexed_track) tracks;
	struct map standby; /* its keys are the rows of `view_standby` */
};

int layout_read(struct layout *layout, sqlite3 *db);
void layout_free(struct layout *layout);

static inline bool rank_has_lane(const struct indexed_rank *rank, enum rank_lane lane)
{
	return rank->lanes >> lane & 1;
}
