#include "analysis/iterations/ranges.h"

enum {
	/* So few of a range, with so many of another within each, are epochs of steps. */
	MAX_EPOCHS = 9,
	MIN_STEPS_AN_EPOCH = 10,
};

struct tally {
	uint32_t token;
	int64_t count;
	int64_t inside_ns;
	size_t inside_places;
	struct stretch extent;
	struct span span;
};

typedef VECTOR(struct tally) tally_list;

/* The place after the last that lies within the range at `place`. */
static size_t end_of_range(const struct sequence *sequence, size_t place, int64_t end)
{
	size_t reach = 1;

	while (place + reach < sequence->count && sequence_start(sequence, place + reach) < end)
		reach *= 2;
	reach = place + reach < sequence->count ? reach : sequence->count - place;
	return place +
	       COUNT_LEADING(step, reach, !step || sequence_start(sequence, place + step) < end);
}

static tally_list tally_ranges(const struct sequence *sequence, struct stretch window)
{
	tally_list tallies = {0};
	struct map numbers = {0};

	for (size_t place = window.first; place < window.end; place++) {
		if (!role_is_range(sequence_role(sequence, place)))
			continue;

		const struct event *range = &sequence->model->events[sequence->events[place]];
		int64_t *number = map_at(&numbers, &sequence->tokens[place], sizeof(uint32_t));

		if (!*number || !tallies.count) {
			*vector_push(&tallies) = (struct tally){.token = sequence->tokens[place],
								.extent.first = place,
								.span.start = range->start};
			*number = (int64_t)tallies.count;
		}

		struct tally *tally = &tallies.items[*number - 1];

		if (tally->count && range->start < tally->span.end)
			continue;
		tally->count++;
		tally->span.end = range->end;
		tally->extent.end = end_of_range(sequence, place, range->end);
		tally->inside_ns += range->end - range->start;
		tally->inside_places += tally->extent.end - place;
	}
	map_clear(&numbers);
	return tallies;
}

static bool fills_its_loop(const struct tally *tally, struct stretch window)
{
	return tally->count >= MIN_ITERATIONS - 1 && 2 * tally->inside_ns > span_ns(tally->span) &&
	       2 * tally->inside_places > stretch_length(tally->extent) &&
	       4 * stretch_length(tally->extent) > stretch_length(window);
}

static bool is_epoch_of(const struct tally *outer, const struct tally *inner)
{
	return outer->count <= MAX_EPOCHS && inner->count >= MIN_STEPS_AN_EPOCH * outer->count &&
	       inner->count % outer->count == 0 && 3 * inner->inside_ns > 2 * outer->inside_ns;
}

struct marker ranges_find_marker(const struct sequence *sequence, struct stretch window)
{
	tally_list tallies = tally_ranges(sequence, window);
	const struct tally *outer = NULL;
	const struct tally *inner = NULL;

	vector_for_each(tally, &tallies)
		if (fills_its_loop(tally, window) &&
		    (!outer || tally->inside_ns > outer->inside_ns))
			outer = tally;
	vector_for_each(tally, &tallies)
		if (outer && fills_its_loop(tally, window) && is_epoch_of(outer, tally) &&
		    (!inner || tally->inside_ns > inner->inside_ns))
			inner = tally;

	struct marker marker = {.length = outer != NULL,
				.tokens = {outer ? (inner ?: outer)->token : 0},
				.is_stated = true};

	free(tallies.items);
	return marker;
}
