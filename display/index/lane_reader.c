/* Reads the pages that lane.h describes. Each question covers a range of events with the pages of
 * one level, and fills the holes from the level below. */
#include "display/index/lane.h"

/* As the index view_tallies has it. */
#define IS_TALLY "level / 100 = 1"
_Static_assert(FIRST_TALLY_LEVEL == 100, "IS_TALLY tells tallies by that");

struct page {
	int level;
	int64_t first;
	int64_t last;
	const uint8_t *data;
	const uint8_t *data_end;
};

struct covering {
	struct lane_reader *reader;
	int64_t lane;
	/* These return as a sink does. */
	int (*take_summary)(struct covering *covering, const struct page *page);
	struct piece_sink events;
};

static sqlite3_stmt *bound(sqlite3_stmt *statement, int64_t first, int64_t second, int64_t third)
{
	const int64_t values[] = {first, second, third};

	sqlite3_reset(statement);
	for (int index = 0; index < sqlite3_bind_parameter_count(statement) && index < 3; index++)
		sqlite3_bind_int64(statement, index + 1, values[index]);
	return statement;
}

static struct page page_of(sqlite3_stmt *row, int level)
{
	static const uint8_t nothing;
	const uint8_t *data = sqlite3_column_blob(row, 2);

	if (!data)
		data = &nothing;
	return (struct page){level, sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
			     data, data + sqlite3_column_bytes(row, 2)};
}

/* If the partial index were a candidate, SQLite would plan a statement anew for each level bound.
 */
static int prepare(struct lane_reader *reader)
{
	sqlite3 *db = reader->db;

	if (reader->block_at)
		return 0;
	for (size_t index = 0; index <= TALLY_LEVELS; index++) {
		bool is_short_tally = index && index < TALLY_LEVELS;

		if (!reader->pages[index] &&
		    !(reader->pages[index] = database_prepare(
			      db,
			      "SELECT first, last, data FROM %s.view_pages INDEXED BY %s "
			      "WHERE lane = ? AND level = ? AND last > ? %s ORDER BY last",
			      reader->schema, is_short_tally ? "view_tallies" : "view_page_order",
			      is_short_tally ? "AND " IS_TALLY : "")))
			return -1;
	}
	if (!reader->length)
		reader->length = database_prepare(
			db,
			"SELECT max(last) FROM %s.view_pages INDEXED BY view_page_order "
			"WHERE lane = ? AND level = ?",
			reader->schema);
	reader->block_at = database_prepare(
		db,
		"SELECT first, last, data FROM %s.view_pages INDEXED BY view_block_order "
		"WHERE lane = ? AND level = %d AND end >= ? ORDER BY end LIMIT 1",
		reader->schema, BLOCK_LEVEL);
	return reader->block_at ? 0 : -1;
}

/* The number of the first event that ends, or starts, at `time` or later. */
static int count_before(struct lane_reader *reader, int64_t lane, int64_t time, bool by_start,
			int64_t *number)
{
	int result = database_step(bound(reader->block_at, lane, time, 0));

	if (result <= 0) {
		if (result < 0 || database_step(bound(reader->length, lane, BLOCK_LEVEL, 0)) < 0)
			return -1;
		*number = sqlite3_column_int64(reader->length, 0);
		return 0;
	}

	struct page block = page_of(reader->block_at, BLOCK_LEVEL);
	struct piece_base base = {0};
	struct piece event;

	for (*number = block.first; block.data < block.data_end; ++*number) {
		piece_decode(&block.data, block.data_end, &base, &event);
		if ((by_start ? event.start : event.end) >= time)
			break;
	}
	return 0;
}

int lane_locate(struct lane_reader *reader, int64_t lane, int64_t from, int64_t to,
		struct lane_section *section)
{
	*section = (struct lane_section){.lane = lane, .from = from, .to = to};
	if (prepare(reader) < 0 || count_before(reader, lane, from, false, &section->first) < 0)
		return -1;
	return count_before(reader, lane, to < INT64_MAX ? to + 1 : to, true, &section->last);
}

static int give_pieces(struct page page, int64_t first, int64_t last, struct piece_sink sink)
{
	struct piece_base base = {0};
	struct piece piece;
	int result = 0;

	for (int64_t number = page.first; !result && number < last && page.data < page.data_end;) {
		piece_decode(&page.data, page.data_end, &base, &piece);
		number += piece.events;
		if (number > first)
			result = sink.take(sink.context, &piece);
	}
	return result;
}

static int64_t round_up(int64_t number, int64_t step)
{
	return (number + step - 1) / step * step;
}

static int level_below(int level)
{
	return level > FIRST_TALLY_LEVEL ? level - 1 : BLOCK_LEVEL;
}

/* A tally is of use only if all of it is in the range; a block or a tile can be cut. */
static int cover(struct covering *covering, int level, int64_t first, int64_t last)
{
	/* A level is not even asked if none of its tallies starts within the range. */
	while (level >= FIRST_TALLY_LEVEL && round_up(first, tally_length(level)) >= last)
		level = level_below(level);

	bool is_tally = level >= FIRST_TALLY_LEVEL;
	/* Tiles share the statement of the longest tallies. */
	int depth = is_tally		   ? level - FIRST_TALLY_LEVEL + 1
		    : level == BLOCK_LEVEL ? 0
					   : TALLY_LEVELS;
	sqlite3_stmt *row = bound(covering->reader->pages[depth], covering->lane, level, first);
	int result = 0;

	while (!result && first < last) {
		int has_row = database_step(row);

		if (has_row < 0)
			return -1;

		struct page page = has_row ? page_of(row, level) : (struct page){.first = last};

		if (page.first >= last || (is_tally && page.last > last))
			break;
		if (is_tally && page.first < first)
			continue;
		if (page.first > first && level != BLOCK_LEVEL)
			result = cover(covering, level_below(level), first, page.first);
		if (!result)
			result = is_tally ? covering->take_summary(covering, &page)
					  : give_pieces(page, first, last, covering->events);
		first = page.last;
	}
	if (result || first >= last || level == BLOCK_LEVEL)
		return result;
	return cover(covering, level_below(level), first, last);
}

int lane_read(struct lane_reader *reader, const struct lane_section *section, int shift,
	      struct piece_sink sink)
{
	struct covering covering = {reader, section->lane, NULL, sink};
	int level = shift < LAST_TILE_SHIFT ? shift - shift % TILE_SHIFT_STEP : LAST_TILE_SHIFT;

	if (prepare(reader) < 0)
		return -1;
	return cover(&covering, level < FIRST_TILE_SHIFT ? BLOCK_LEVEL : level, section->first,
		     section->last);
}

static bool next_total(struct page *tally, struct name_total *total)
{
	if (tally->data_end - tally->data < (long)sizeof(*total))
		return false;
	memcpy(total, tally->data, sizeof(*total));
	tally->data += sizeof(*total);
	return true;
}

struct tallying {
	const struct lane_section *section;
	int (*take)(void *context, const struct name_total *total);
	void *context;
};

static int tally_event(void *context, const struct piece *event)
{
	const struct tallying *tallying = context;
	struct name_total total =
		total_of_event(event, tallying->section->from, tallying->section->to);

	return tallying->take(tallying->context, &total);
}

static int tally_page(struct covering *covering, const struct page *page)
{
	const struct tallying *tallying = covering->events.context;
	struct page tally = *page;
	struct name_total total;
	int result = 0;

	while (!result && next_total(&tally, &total))
		result = tallying->take(tallying->context, &total);
	return result;
}

/* Only the first and the last event can stick out of the section, so their blocks are read. */
int lane_tally(struct lane_reader *reader, const struct lane_section *section,
	       int (*take)(void *context, const struct name_total *total), void *context)
{
	struct tallying tallying = {section, take, context};
	struct covering covering = {reader, section->lane, tally_page, {tally_event, &tallying}};
	int64_t inner_first = section->first;
	int64_t inner_last = section->last;

	if (section->from > INT64_MIN)
		inner_first = least(round_up(inner_first + 1, BLOCK_EVENTS), inner_last);
	if (section->to < INT64_MAX)
		inner_last = most((inner_last - 1) / BLOCK_EVENTS * BLOCK_EVENTS, inner_first);

	int result = cover(&covering, BLOCK_LEVEL, section->first, inner_first);

	if (!result)
		result = cover(&covering, FIRST_TALLY_LEVEL + TALLY_LEVELS - 1, inner_first,
			       inner_last);
	return result ? result : cover(&covering, BLOCK_LEVEL, inner_last, section->last);
}

struct searching {
	const struct lane_search *search;
	struct piece *found;
	bool has_found;
	VECTOR(struct page) leads; /* tallies with a wanted name, past what was found */
};

static int find_in_event(void *context, const struct piece *event)
{
	struct searching *searching = context;
	const struct lane_search *search = searching->search;
	int64_t order = event->start != search->start ? (event->start > search->start ? 1 : -1)
						      : event->event_id - search->event_id;

	if (!name_is_among(search->names, event->name_id) ||
	    (search->is_backward ? order >= 0 : order <= 0))
		return 0;
	*searching->found = *event;
	searching->has_found = true;
	searching->leads.count = 0;
	return !search->is_backward;
}

static int find_in_tally(struct covering *covering, const struct page *page)
{
	struct searching *searching = covering->events.context;
	struct page tally = *page;
	struct name_total total;

	while (next_total(&tally, &total)) {
		if (!name_is_among(searching->search->names, total.name_id))
			continue;
		if (!searching->search->is_backward)
			return cover(covering, level_below(page->level), page->first, page->last);
		*vector_push(&searching->leads) = *page;
		break;
	}
	return 0;
}

static int find_within(struct lane_reader *reader, int64_t lane, struct page range,
		       const struct lane_search *search, struct piece *found)
{
	struct searching searching = {.search = search, .found = found};
	struct covering covering = {reader, lane, find_in_tally, {find_in_event, &searching}};
	int result = cover(&covering, range.level, range.first, range.last);

	while (!result && searching.leads.count) {
		struct page lead = searching.leads.items[--searching.leads.count];

		lead.level = level_below(lead.level);
		result = find_within(reader, lane, lead, search, found);
	}
	free(searching.leads.items);
	return result ? result : searching.has_found;
}

int lane_find(struct lane_reader *reader, const struct lane_section *section,
	      const struct lane_search *search, struct piece *found)
{
	struct page all = {.level = FIRST_TALLY_LEVEL + TALLY_LEVELS - 1,
			   .first = section->first,
			   .last = section->last};

	return find_within(reader, section->lane, all, search, found);
}

void lane_reader_free(struct lane_reader *reader)
{
	sqlite3_finalize(reader->block_at);
	sqlite3_finalize(reader->length);
	for (size_t index = 0; index <= TALLY_LEVELS; index++)
		sqlite3_finalize(reader->pages[index]);
}
