#include "display/index/name_totals.h"

enum {
	/* Most rows have only a few names, and need no hashing. */
	NAMES_IN_TURN = 12,
};

struct name_total total_of_event(const struct piece *event, int64_t from, int64_t to)
{
	int64_t within_ns =
		(event->end < to ? event->end : to) - (event->start > from ? event->start : from);
	int64_t calls = 1 + event->folded;
	/* Of folded polls only the mean is known. */
	int64_t each_ns = event->folded ? event->busy_ns / calls : event->busy_ns;

	return (struct name_total){.name_id = event->name_id,
				   .calls = calls,
				   .total_ns = event->busy_ns ? within_ns : 0,
				   .uncut_ns = event->busy_ns,
				   .min_ns = each_ns,
				   .max_ns = each_ns};
}

/* Returns the count of names for a new one. */
static size_t place_of(const struct name_totals *totals, int64_t name_id)
{
	size_t count = totals->names.count;

	for (size_t index = 0; index < count && index < NAMES_IN_TURN; index++)
		if (totals->names.items[index].name_id == name_id)
			return index;

	const int64_t *place = map_find(&totals->places, &name_id, sizeof(name_id));

	return place ? (size_t)*place : count;
}

bool name_totals_have(const struct name_totals *totals, int64_t name_id)
{
	return place_of(totals, name_id) < totals->names.count;
}

void name_totals_add(struct name_totals *totals, const struct name_total *more)
{
	size_t place = place_of(totals, more->name_id);

	if (place == totals->names.count) {
		*vector_push(&totals->names) = *more;
		if (place >= NAMES_IN_TURN)
			*map_at(&totals->places, &more->name_id, sizeof(more->name_id)) =
				(int64_t)place;
		return;
	}

	struct name_total *total = &totals->names.items[place];

	total->calls += more->calls;
	total->total_ns += more->total_ns;
	total->uncut_ns += more->uncut_ns;
	if (more->min_ns < total->min_ns)
		total->min_ns = more->min_ns;
	if (more->max_ns > total->max_ns)
		total->max_ns = more->max_ns;
}

void name_totals_clear(struct name_totals *totals)
{
	free(totals->names.items);
	map_clear(&totals->places);
	*totals = (struct name_totals){0};
}
