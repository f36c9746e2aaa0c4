/* A lane is one row of the timeline: events that do not overlap, numbered from 0 in their order.
 * The table `view_pages` holds each lane in three forms. A page stands for the events from `first`
 * up to `last`, which is not one of them.
 *
 * - Blocks hold the events themselves.
 * - Tiles hold them as a coarsener leaves them, at resolutions that are a factor of 4 apart. A tile
 *   is TILE_BINS times its resolution long. It is stored only if it stands for many more events
 *   than that, so a sparse stretch costs no space, and is read from the blocks.
 * - Tallies hold their totals by name, for runs of four lengths. One with too many names is not
 *   stored, and is read from the shorter ones.
 *
 * So the cost of a picture follows its width in pixels, not the number of events behind it.
 */
#pragma once

#include "base/spans.h"
#include "display/index/name_totals.h"
#include "report/store/database.h"

enum {
	BLOCK_LEVEL = 0,
	BLOCK_EVENTS = 256,
	/* A tile's level is its shift. */
	FIRST_TILE_SHIFT = 6,
	LAST_TILE_SHIFT = 46,
	TILE_SHIFT_STEP = 2,
	TILE_BIN_BITS = 8,
	TILE_BINS = 1 << TILE_BIN_BITS,
	TILE_MIN_EVENTS = 4 * TILE_BINS,
	FIRST_TALLY_LEVEL = 100,
	TALLY_LEVELS = 4,
	TALLY_MAX_NAMES = 512,
	/* With fewer, the events are about as quick to read. */
	TALLY_MIN_EVENTS_A_NAME = 8,
};

/* A tally starts at a multiple of its length. Only a lane's last may be shorter. */
static inline int64_t tally_length(int level)
{
	static const int lengths[TALLY_LEVELS] = {BLOCK_EVENTS, 1 << 11, 1 << 16, 1 << 21};

	return lengths[level - FIRST_TALLY_LEVEL];
}

/* A track's lanes are its rows from 0, and these. */
enum lane_row {
	MAX_ROWS = 200,
	ROW_STALLS = MAX_ROWS,
	ROW_CRITICAL_PATH,
	ROW_UNRECORDED, /* of a process, with its first track */
	ROW_SAMPLES,	/* see sample_lanes.h */
	ROWS_A_TRACK = 256,
};

static inline int64_t lane_id(int64_t track_id, int row)
{
	return track_id * ROWS_A_TRACK + row;
}

/* A rank's lanes: its time as model/busy.h has it. */
enum rank_lane {
	RANK_IN_MPI,
	RANK_GPU_BUSY,
	RANK_IN_CUDA,
	RANK_IN_BOTH, /* MPI and a CUDA call */
	RANK_LANES,
};

static inline int64_t rank_lane_id(size_t rank_id, enum rank_lane lane)
{
	return -1 - (int64_t)(rank_id * RANK_LANES + lane);
}

/* Writing. */

struct lane_writer;

/* Makes the table in `schema`, and returns the statement that writers need. */
sqlite3_stmt *lanes_create(sqlite3 *db, const char *schema);
/* The same for a table that is there. */
sqlite3_stmt *lanes_prepare_insert(sqlite3 *db, const char *schema);

struct lane_writer *lane_writer_new(sqlite3_stmt *insert, int64_t lane);
/* An event that starts before the last one's end is cut to start there. */
int lane_write(struct lane_writer *writer, struct piece event);
/* Frees the writer, which may be NULL. */
int lane_writer_finish(struct lane_writer *writer);

/* Reading. */

/* Starts as all zeros but for `db` and `schema`. */
struct lane_reader {
	sqlite3 *db;
	const char *schema;
	sqlite3_stmt *block_at;
	sqlite3_stmt *length;
	sqlite3_stmt *pages[1 + TALLY_LEVELS]; /* one for each depth of recursion */
};

/* The events of a lane that touch [from, to]. */
struct lane_section {
	int64_t lane;
	int64_t from;
	int64_t to;
	int64_t first;
	int64_t last;
};

int lane_locate(struct lane_reader *reader, int64_t lane, int64_t from, int64_t to,
		struct lane_section *section);

/* The least shift for which 2^shift ns are more than a pixel. */
static inline int lane_shift_for(struct span time, int64_t pixels)
{
	int shift = 0;

	while (span_ns(time) / pixels >> shift)
		shift++;
	return shift;
}

/* Gives the section as pieces at a resolution of 2^shift ns or better; with 0, event by event. */
int lane_read(struct lane_reader *reader, const struct lane_section *section, int shift,
	      struct piece_sink sink);

/* Gives the section's totals in parts, exactly. `take` returns as a sink's does. */
int lane_tally(struct lane_reader *reader, const struct lane_section *section,
	       int (*take)(void *context, const struct name_total *total), void *context);

/* `names` has a flag for each name_id. */
static inline bool name_is_among(const byte_list *names, int64_t name_id)
{
	return (uint64_t)name_id < names->count && names->items[name_id];
}

struct lane_search {
	const byte_list *names;
	bool is_backward;
	/* Only an event past this one counts, in the order of (start, event_id). */
	int64_t start;
	int64_t event_id;
};

/* Returns 1 for the section's first match, or its last one when searching backward. */
int lane_find(struct lane_reader *reader, const struct lane_section *section,
	      const struct lane_search *search, struct piece *found);

void lane_reader_free(struct lane_reader *reader);
