#include "analysis/iterations/regimes.h"

#include "common/hash.h"

enum {
	MIN_ROUNDS = 4 * MIN_ITERATIONS,
	SAMPLED_ROUNDS = 32,
	MAX_SHARED_PERCENT = 25,
	CONTEXT_BITS = 1 << 16,
};

/* The runs of a marker's length that begin within a stretch. */
struct contexts {
	uint64_t bits[CONTEXT_BITS / 64];
};

static size_t context_at(const struct sequence *sequence, size_t place)
{
	size_t length = (size_t)least(MAX_MARKER_TOKENS, (int64_t)(sequence->count - place));

	return hash_bytes(0, sequence->tokens + place, length * sizeof(uint32_t)) % CONTEXT_BITS;
}

static void learn(struct contexts *contexts, const struct sequence *sequence,
		  struct stretch stretch)
{
	for (size_t place = stretch.first; place < stretch.end; place++) {
		size_t context = context_at(sequence, place);

		contexts->bits[context / 64] |= UINT64_C(1) << context % 64;
	}
}

static bool knows(const struct contexts *contexts, size_t context)
{
	return contexts->bits[context / 64] >> context % 64 & 1;
}

static bool is_foreign(const struct contexts *contexts, const struct sequence *sequence,
		       struct stretch stretch)
{
	size_t shared = 0;

	for (size_t place = stretch.first; place < stretch.end; place++)
		shared += knows(contexts, context_at(sequence, place));
	return 100 * shared <= MAX_SHARED_PERCENT * stretch_length(stretch);
}

/* The place that has most of the early loop before it, and least of the late one. */
static size_t border(const struct contexts *early, const struct contexts *late,
		     const struct sequence *sequence, struct stretch between)
{
	size_t best = between.first;
	int64_t best_lead = 0;
	int64_t lead = 0;

	for (size_t place = between.first; place < between.end; place++) {
		size_t context = context_at(sequence, place);

		lead += knows(early, context) - knows(late, context);
		if (lead > best_lead) {
			best_lead = lead;
			best = place;
		}
	}
	return best;
}

bool regimes_find(struct regimes *regimes, const struct sequence *sequence,
		  const struct marks *marks, struct stretch window)
{
	if (marks->count <= MIN_ROUNDS)
		return false;

	const uint32_t *places = marks->places;
	size_t last = marks->count - 1;
	size_t edge = last / 16;
	size_t rounds = (size_t)least(SAMPLED_ROUNDS, (int64_t)last / 4);
	struct stretch early = {places[edge], places[edge + rounds]};
	struct stretch late = {places[last - edge - rounds], places[last - edge]};
	struct contexts of_early = {0};
	struct contexts of_late = {0};

	learn(&of_early, sequence, early);
	if (!is_foreign(&of_early, sequence, late))
		return false;
	learn(&of_late, sequence, late);
	if (!is_foreign(&of_late, sequence, early))
		return false;

	size_t middle =
		border(&of_early, &of_late, sequence, (struct stretch){early.end, late.first});
	int64_t before = (int64_t)COUNT_LEADING(index, marks->count, places[index] < middle);
	struct regime first = {{window.first, middle}, before};
	struct regime second = {{middle, window.end}, (int64_t)marks->count - before};

	*regimes =
		sequence_work_ns(sequence, (struct stretch){places[0], middle}) >
				sequence_work_ns(sequence, (struct stretch){middle, places[last]})
			? (struct regimes){first, second}
			: (struct regimes){second, first};
	return true;
}
