/* Writes a lane's pages in one pass; lane.h describes them. Each level's output is the next one's
 * input, and a level holds one page at a time. */
#include "display/index/lane.h"

enum {
	TILE_LEVELS = (LAST_TILE_SHIFT - FIRST_TILE_SHIFT) / TILE_SHIFT_STEP + 1,
};

struct tile_level {
	struct lane_writer *writer;
	struct coarsener coarsener;
	VECTOR(struct piece) pieces;
	int64_t first;
	int64_t last;
};

struct tally_level {
	struct name_totals totals;
	bool has_too_many;
	int64_t first;
};

struct lane_writer {
	sqlite3_stmt *insert;
	int64_t lane;
	int64_t events;
	int64_t end;
	byte_list block;
	struct piece_base block_base;
	byte_list tile;
	struct tile_level tiles[TILE_LEVELS];
	struct tally_level tallies[TALLY_LEVELS];
};

sqlite3_stmt *lanes_create(sqlite3 *db, const char *schema)
{
	if (database_run(
		    db,
		    "CREATE TABLE %s.view_pages (lane, level, first, last, end, data);"
		    "CREATE INDEX %s.view_page_order ON view_pages (lane, level, last);"
		    "CREATE INDEX %s.view_block_order ON view_pages (lane, end) WHERE level = %d;"
		    /* A copy of the tallies, side by side, since in the table they lie among the
		       blocks. */
		    "CREATE INDEX %s.view_tallies ON view_pages (lane, level, last, first, data) WHERE level / 100 = 1",
		    schema, schema, schema, BLOCK_LEVEL, schema) < 0)
		return NULL;
	return lanes_prepare_insert(db, schema);
}

sqlite3_stmt *lanes_prepare_insert(sqlite3 *db, const char *schema)
{
	return database_prepare(db, "INSERT INTO %s.view_pages VALUES (?, ?, ?, ?, ?, ?)", schema);
}

static int store(const struct lane_writer *writer, int level, int64_t first, int64_t last,
		 const void *data, size_t size)
{
	const int64_t numbers[] = {writer->lane, level, first, last, writer->end};

	for (int index = 0; index < (int)COUNT_OF(numbers); index++)
		sqlite3_bind_int64(writer->insert, index + 1, numbers[index]);
	sqlite3_bind_blob64(writer->insert, COUNT_OF(numbers) + 1, data, size, SQLITE_STATIC);

	int result = database_step(writer->insert);

	sqlite3_reset(writer->insert);
	return result;
}

static int end_block(struct lane_writer *writer)
{
	size_t size = writer->block.count;

	writer->block.count = 0;
	writer->block_base = (struct piece_base){0};
	if (!size)
		return 0;
	return store(writer, BLOCK_LEVEL, (writer->events - 1) / BLOCK_EVENTS * BLOCK_EVENTS,
		     writer->events, writer->block.items, size);
}

static int end_tile(struct tile_level *level)
{
	byte_list *tile = &level->writer->tile;
	struct piece_base base = {0};
	int result = 0;

	if (level->last - level->first >= TILE_MIN_EVENTS) {
		tile->count = 0;
		vector_for_each(piece, &level->pieces)
			piece_encode(tile, &base, piece);
		result = store(level->writer, level->coarsener.shift, level->first, level->last,
			       tile->items, tile->count);
	}
	level->pieces.count = 0;
	level->first = level->last;
	return result;
}

static int take_coarse_piece(void *context, const struct piece *piece)
{
	struct tile_level *level = context;
	int shift = level->coarsener.shift + TILE_BIN_BITS;

	if (level->pieces.count && piece->start >> shift != level->pieces.items->start >> shift &&
	    end_tile(level) < 0)
		return -1;
	if (level->pieces.count == level->pieces.capacity)
		vector_reserve(&level->pieces, level->pieces.count + 1);
	level->pieces.items[level->pieces.count++] = *piece;
	level->last += piece->events;
	if (level->coarsener.shift == LAST_TILE_SHIFT)
		return 0;
	return coarsener_take(&level[1].coarsener, piece);
}

static void add_to_tally(struct tally_level *tally, const struct name_total *total)
{
	if (!tally->has_too_many)
		name_totals_add(&tally->totals, total);
	tally->has_too_many |= tally->totals.names.count > TALLY_MAX_NAMES;
}

static int end_tally(struct lane_writer *writer, int index)
{
	struct tally_level *tally = &writer->tallies[index];
	int result = 0;
	int64_t least_events =
		index ? BLOCK_EVENTS : TALLY_MIN_EVENTS_A_NAME * (int64_t)tally->totals.names.count;

	if (!tally->has_too_many && writer->events - tally->first > least_events)
		result = store(writer, FIRST_TALLY_LEVEL + index, tally->first, writer->events,
			       tally->totals.names.items,
			       tally->totals.names.count * sizeof(struct name_total));
	if (index + 1 < TALLY_LEVELS) {
		tally[1].has_too_many |= tally->has_too_many;
		vector_for_each(total, &tally->totals.names)
			add_to_tally(&tally[1], total);
	}
	name_totals_clear(&tally->totals);
	*tally = (struct tally_level){.first = writer->events};
	return result;
}

struct lane_writer *lane_writer_new(sqlite3_stmt *insert, int64_t lane)
{
	struct lane_writer *writer = allocate(1, sizeof(*writer));

	writer->insert = insert;
	writer->lane = lane;
	writer->end = INT64_MIN;
	for (int index = 0; index < TILE_LEVELS; index++) {
		struct tile_level *level = &writer->tiles[index];

		level->writer = writer;
		level->coarsener.shift = FIRST_TILE_SHIFT + index * TILE_SHIFT_STEP;
		level->coarsener.sink = (struct piece_sink){take_coarse_piece, level};
	}
	return writer;
}

int lane_write(struct lane_writer *writer, struct piece event)
{
	if (event.start < writer->end)
		event.start = writer->end;
	if (event.end < event.start)
		event.end = event.start;
	event.events = 1;
	event.busy_ns = piece_event_ns(&event);
	writer->end = event.end;
	writer->events++;

	struct name_total total = total_of_event(&event, INT64_MIN, INT64_MAX);

	piece_encode(&writer->block, &writer->block_base, &event);
	add_to_tally(writer->tallies, &total);
	if (writer->events % BLOCK_EVENTS == 0) {
		if (end_block(writer) < 0)
			return -1;
		for (int index = 0; index < TALLY_LEVELS; index++)
			if (writer->events % tally_length(FIRST_TALLY_LEVEL + index) == 0 &&
			    end_tally(writer, index) < 0)
				return -1;
	}
	return coarsener_take(&writer->tiles->coarsener, &event);
}

int lane_writer_finish(struct lane_writer *writer)
{
	if (!writer)
		return 0;

	int result = end_block(writer);

	for (int index = 0; index < TALLY_LEVELS; index++)
		result |= end_tally(writer, index);
	for (int index = 0; index < TILE_LEVELS; index++) {
		result |= coarsener_flush(&writer->tiles[index].coarsener);
		result |= end_tile(&writer->tiles[index]);
		free(writer->tiles[index].pieces.items);
	}
	free(writer->block.items);
	free(writer->tile.items);
	free(writer);
	return result;
}
