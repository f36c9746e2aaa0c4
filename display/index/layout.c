#include "display/index/layout.h"

#include "base/failure.h"
#include "display/index/summed.h"

static int64_t integer(sqlite3_stmt *row, int column)
{
	return sqlite3_column_int64(row, column);
}

static int read_ranks(struct layout *layout, sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *rank =
		database_prepare(db, "SELECT start, end, lanes FROM view_ranks ORDER BY rank_id");
	AUTO_FINALIZE sqlite3_stmt *span = database_prepare(db, "SELECT * FROM view_recorded");
	int result;

	while ((result = database_step(rank)) > 0)
		*vector_push(&layout->ranks) =
			(struct indexed_rank){.life = {integer(rank, 0), integer(rank, 1)},
					      .lanes = (unsigned)integer(rank, 2)};
	while (result >= 0 && (result = database_step(span)) > 0) {
		if ((uint64_t)integer(span, 0) >= layout->ranks.count)
			return fail("a recorded time has no rank");
		span_set_append(&layout->ranks.items[integer(span, 0)].recorded,
				(struct span){integer(span, 1), integer(span, 2)});
	}
	return result;
}

static int read_tracks(struct layout *layout, sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db,
		"SELECT rank_id, CASE kind WHEN 'thread' THEN %d WHEN 'ranges' THEN %d"
		" WHEN 'stream' THEN %d ELSE %d END, rows, gaps_track,"
		" track_id IN (SELECT track_id FROM view_standby) FROM view_tracks ORDER BY track_id",
		TRACK_THREAD, TRACK_RANGES, TRACK_STREAM, TRACK_COUNTER);
	int result;

	while ((result = database_step(row)) > 0)
		*vector_push(&layout->tracks) = (struct indexed_track){
			integer(row, 0), sqlite3_column_int(row, 1), sqlite3_column_int(row, 2),
			integer(row, 3), integer(row, 4)};
	return result;
}

static int read_standby(struct layout *layout, sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(db, "SELECT * FROM view_standby");
	int result;

	while ((result = database_step(row)) > 0) {
		const int64_t key[] = {integer(row, 0), integer(row, 1)};

		map_at(&layout->standby, key, sizeof(key));
	}
	return result;
}

int layout_read(struct layout *layout, sqlite3 *db)
{
	*layout = (struct layout){0};
	if (database_integer(db, &layout->start, "SELECT start FROM view_extent") < 0 ||
	    database_integer(db, &layout->events, "SELECT events FROM view_extent") < 0 ||
	    database_integer(db, &layout->end, "SELECT end FROM view_extent") < 0)
		return -1;
	return summed_read_notice(layout, db) ?: read_ranks(layout, db) ?: read_tracks(layout, db) ?: read_standby(layout, db);
}

void layout_free(struct layout *layout)
{
	vector_for_each(rank, &layout->ranks)
		free(rank->recorded.items);
	free(layout->ranks.items);
	free(layout->tracks.items);
	map_clear(&layout->standby);
	*layout = (struct layout){0};
}
