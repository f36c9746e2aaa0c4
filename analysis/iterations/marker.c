#include "analysis/iterations/marker.h"

#include "analysis/iterations/cycles.h"
#include "analysis/iterations/quantiles.h"

enum {
	SAMPLED_ROUNDS = 101,
};

struct usual_round marks_usual_round(const struct marks *marks, const struct sequence *sequence)
{
	size_t rounds = marks->count - 1;
	size_t count = rounds < SAMPLED_ROUNDS ? rounds : SAMPLED_ROUNDS;
	struct stretch sample[SAMPLED_ROUNDS];
	int64_t lengths[SAMPLED_ROUNDS];
	int64_t works_ns[SAMPLED_ROUNDS];
	struct usual_round usual = {0};
	size_t most_same = 0;

	for (size_t index = 0; index < count; index++) {
		sample[index] = marks_round(marks, sample_index(index, count, rounds));
		lengths[index] = (int64_t)stretch_length(sample[index]);
		works_ns[index] = sequence_work_ns(sequence, sample[index]);
	}
	usual.work_ns = median_of(works_ns, count);

	size_t length = (size_t)median_of(lengths, count);

	for (size_t index = 0; index < count && 2 * most_same <= count; index++) {
		size_t same = 0;

		for (size_t other = 0; stretch_length(sample[index]) == length && other < count;)
			same += sequence_is_same(sequence, sample[index], sample[other++]);
		if (same > most_same) {
			most_same = same;
			usual.stretch = sample[index];
		}
	}
	usual.is_exact = 2 * most_same > count;
	return usual;
}

/* A thread that loses its core makes short work look long, and so adds marks within a round. */
static void drop_early_marks(struct marks *marks, size_t length)
{
	uint32_t *places = marks->places;
	size_t kept = 1;

	for (size_t index = 1; index < marks->count; index++) {
		size_t due = places[kept - 1] + length;
		size_t ahead = index;

		while (ahead + 1 < marks->count && places[ahead] < due)
			ahead++;
		if (places[ahead] == due)
			index = ahead;
		if (5 * (size_t)(places[index] - places[kept - 1]) >= 3 * length)
			places[kept++] = places[index];
	}
	marks->count = kept;
}

void marks_find(struct marks *marks, const struct sequence *sequence, const struct marker *marker,
		struct stretch within)
{
	const uint32_t *tokens = sequence->tokens;

	if (marker->is_cycle) {
		cycles_find_marks(marks, sequence, within);
		return;
	}
	marks->count = 0;
	for (size_t place = within.first; place + marker->length <= within.end; place++) {
		size_t matched = 0;

		while (matched < marker->length &&
		       tokens[place + matched] == marker->tokens[matched])
			matched++;
		if (matched == marker->length &&
		    sequence_work_before_ns(sequence, place) >= marker->min_work_ns)
			marks->places[marks->count++] = (uint32_t)place;
	}
	if (marker->min_work_ns && marks->count >= MIN_ITERATIONS)
		drop_early_marks(marks, stretch_length(marks_usual_round(marks, sequence).stretch));
}
