#include "analysis/iterations/levels.h"

#include <string.h>

#include "analysis/iterations/quantiles.h"
#include "common/hash.h"

enum {
	MIN_ALIKE_PERCENT = 50,
	MAX_TIME_RATIO = 4,	/* of a round to the one that it is like, as far as it counts */
	MAX_CONTEXTS = 1 << 15, /* with more, a sequence is too irregular to learn from them */
	SLOTS = 2 * MAX_CONTEXTS,

	BLOCK_ROUNDS = 32,
	WORK_NOISE_NS = 200,
	WORK_BINS = 128, /* two for each power of 2 */
	MIN_LONG_WORK_NS = 2000,
};

/* A run of tokens, wherever it occurs. */
struct context {
	uint64_t key;
	uint32_t count;
	uint32_t first; /* within the window */
	uint32_t last;
};

struct search {
	const struct sequence *sequence;
	struct stretch window;
	struct marks *marks;
	level_list levels;

	/* By place in the window: the context that starts there, and where that occurs next. */
	uint32_t *numbers;
	uint32_t *next;
	VECTOR(struct context) contexts;
	struct map votes;	  /* by count */
	struct map level_numbers; /* by count, from 1 */
};

/* Rounds with inner loops differ in length, but not in the calls that they make. */
static bool are_alike(const struct sequence *sequence, struct stretch one, struct stretch other,
		      bool must_be_same)
{
	if (sequence_is_same(sequence, one, other))
		return true;
	return !must_be_same && stretch_length(one) <= 2 * stretch_length(other) &&
	       stretch_length(other) <= 2 * stretch_length(one) &&
	       sequence_mask(sequence, one) == sequence_mask(sequence, other);
}

static int64_t second_largest(const int64_t values[4])
{
	return most(least(most(values[0], values[1]), most(values[2], values[3])),
		    most(least(values[0], values[1]), least(values[2], values[3])));
}

static bool is_tiny(const struct sequence *sequence, const struct marks *marks, size_t index)
{
	struct stretch round = marks_round(marks, index);
	size_t rounds = marks->count - 1;
	size_t first = (size_t)most(0, least((int64_t)index - 2, (int64_t)rounds - 5));
	int64_t lengths[4] = {0};
	int64_t works_ns[4] = {0};
	size_t count = 0;

	for (size_t other = first; count < 4 && other < rounds; other++) {
		if (other == index)
			continue;
		lengths[count] = (int64_t)stretch_length(marks_round(marks, other));
		works_ns[count++] = sequence_work_ns(sequence, marks_round(marks, other));
	}
	return 5 * (int64_t)stretch_length(round) < 2 * second_largest(lengths) ||
	       8 * (sequence_work_ns(sequence, round) + WORK_NOISE_NS) < second_largest(works_ns);
}

/* A step may do much more than those around it, but hardly ever much less. Goes by the lower third
 * of a block of rounds, since a busy machine only adds to their work. */
static void count_short_rounds(struct level *level, const struct sequence *sequence,
			       const struct marks *marks, size_t first, size_t end)
{
	int64_t lengths[2 * BLOCK_ROUNDS];
	int64_t works_ns[2 * BLOCK_ROUNDS];

	for (size_t index = first; index < end; index++) {
		lengths[index - first] = (int64_t)stretch_length(marks_round(marks, index));
		works_ns[index - first] = sequence_work_ns(sequence, marks_round(marks, index));
	}

	int64_t length = quantile_of(lengths, end - first, 33);
	int64_t work_ns = quantile_of(works_ns, end - first, 33);

	for (size_t index = first; index < end; index++) {
		struct stretch round = marks_round(marks, index);
		int64_t own_length = (int64_t)stretch_length(round);
		int64_t own_ns = sequence_work_ns(sequence, round) + WORK_NOISE_NS;

		bool tiny = is_tiny(sequence, marks, index);

		level->tiny_count += tiny;
		if (index >= EDGE_MARKS && index + EDGE_MARKS + 1 < marks->count)
			level->short_count += tiny || 5 * own_length < 3 * length ||
					      (own_length < length && 3 * own_ns < work_ns) ||
					      16 * own_ns < level->usual.work_ns;
	}
}

/* Fills in what the marks tell. Returns whether they make a level. */
static bool judge(struct level *level, const struct sequence *sequence, const struct marks *marks)
{
	level->count = marks->count;
	if (marks->count < MIN_ITERATIONS)
		return false;
	level->first_place = marks->places[0];
	for (size_t index = 1; index + 1 < marks->count; index++) {
		struct stretch round = marks_round(marks, index);
		struct stretch like = marks_round(marks, index - 1);
		bool must_be_same = level->marker.min_work_ns;

		if (!are_alike(sequence, round, like, must_be_same) &&
		    (index < 2 || !are_alike(sequence, round, like = marks_round(marks, index - 2),
					     must_be_same)))
			continue;

		level->extent = (struct stretch){
			level->alike_count++ ? level->extent.first : like.first, round.end};
		level->covered_places += stretch_length(round);
		level->covered_ns += least(sequence_work_ns(sequence, round),
					   MAX_TIME_RATIO * sequence_work_ns(sequence, like));
	}
	if (100 * level->alike_count < MIN_ALIKE_PERCENT * (marks->count - 2))
		return false;
	level->usual = marks_usual_round(marks, sequence);
	for (size_t first = 0, rounds = marks->count - 1; first < rounds;) {
		size_t end =
			first + 2 * (size_t)BLOCK_ROUNDS > rounds ? rounds : first + BLOCK_ROUNDS;

		count_short_rounds(level, sequence, marks, first, end);
		first = end;
	}
	return true;
}

/* Numbers the contexts of a length, given those of half of it. */
static bool number_contexts(struct search *search, size_t length)
{
	const uint32_t *tokens = search->sequence->tokens + search->window.first;
	AUTO_FREE uint16_t *slots = allocate(SLOTS, sizeof(*slots));
	uint32_t *numbers = search->numbers;

	search->contexts.count = 0;
	for (uint32_t at = 0; at + length <= stretch_length(search->window); at++) {
		uint64_t key = length == 1 ? tokens[at]
					   : (uint64_t)numbers[at] << 32 | numbers[at + length / 2];
		size_t slot = hash_word(0, key) % SLOTS;

		while (slots[slot] && search->contexts.items[slots[slot] - 1].key != key)
			slot = (slot + 1) % SLOTS;
		if (!slots[slot]) {
			if (search->contexts.count == MAX_CONTEXTS)
				return false;
			search->contexts.items[search->contexts.count++] =
				(struct context){key, 0, at, at};
			slots[slot] = (uint16_t)search->contexts.count;
		}

		struct context *context = &search->contexts.items[numbers[at] = slots[slot] - 1U];

		search->next[context->last] = at;
		context->last = at;
		context->count++;
	}
	return true;
}

/* One level is kept for each count: of those that are as good, the one that comes first in an
 * iteration. */
static void consider_context(struct search *search, const struct context *context, size_t length)
{
	const struct sequence *sequence = search->sequence;
	size_t first = search->window.first + context->first;
	int64_t *number = map_at(&search->level_numbers, &context->count, sizeof(context->count));
	struct level *rival = *number ? &search->levels.items[*number - 1] : NULL;
	struct level level = {.marker.length = length};
	struct stretch reach = {first, search->window.first + context->last};

	++*map_at(&search->votes, &context->count, sizeof(context->count));
	if (rival && first >= rival->first_place &&
	    sequence_work_ns(sequence, reach) < 2 * sequence_work_ns(sequence, rival->extent))
		return;
	memcpy(level.marker.tokens, sequence->tokens + first, length * sizeof(uint32_t));
	search->marks->count = context->count;
	for (uint32_t index = 0, at = context->first; index < context->count; at = search->next[at])
		search->marks->places[index++] = (uint32_t)search->window.first + at;
	if (!judge(&level, sequence, search->marks))
		return;
	if (!rival) {
		*vector_push(&search->levels) = level;
		*number = (int64_t)search->levels.count;
	} else if (level.covered_ns > 2 * rival->covered_ns ||
		   (first < rival->first_place && level.alike_count + 1 >= rival->alike_count &&
		    2 * level.covered_ns > rival->covered_ns)) {
		*rival = level;
	}
}

static int bin_of(int64_t ns)
{
	int power = 63 - __builtin_clzll((uint64_t)most(ns, 2));

	return 2 * power + (int)(ns >> (power - 1) & 1);
}

static int64_t start_of_bin(int bin)
{
	return (int64_t)(2 + bin % 2) << (bin / 2 - 1);
}

/* Where a call is made several times a step, the one after the step's long work may be told by
 * that alone. Tries each valley in the histogram of the work before the call. */
static void consider_long_work(struct search *search, const struct context *context)
{
	const struct sequence *sequence = search->sequence;
	int64_t whole_ns = sequence_work_ns(sequence, search->window);
	int64_t counts[WORK_BINS] = {0};
	int64_t sums_ns[WORK_BINS] = {0};
	int64_t above = 0;
	int64_t above_ns = 0;

	for (uint32_t index = 0, at = context->first; index++ < context->count;
	     at = search->next[at]) {
		int64_t ns = most(0, sequence_work_before_ns(sequence, search->window.first + at));

		counts[bin_of(ns)]++;
		sums_ns[bin_of(ns)] += ns;
	}
	for (int bin = WORK_BINS - 3; start_of_bin(bin) >= MIN_LONG_WORK_NS; bin--) {
		above += counts[bin];
		above_ns += sums_ns[bin];

		/* The threshold has an empty bin above it, since work is more often slow than
		 * fast. */
		bool is_valley = 10 * (counts[bin - 1] + counts[bin - 2]) <= above &&
				 10 * counts[bin] > above / 4;
		struct level level = {.marker = {.length = 1,
						 .tokens = {(uint32_t)context->key},
						 .min_work_ns = start_of_bin(bin - 1)}};

		if (!is_valley || above < MIN_ITERATIONS ||
		    4 * above > 3 * (int64_t)context->count || 20 * above_ns < whole_ns)
			continue;
		marks_find(search->marks, sequence, &level.marker, search->window);
		if (judge(&level, sequence, search->marks) && level.usual.is_exact)
			*vector_push(&search->levels) = level;
	}
}

static void consider_cycle(struct search *search)
{
	struct level level = {.marker = {.length = 1, .is_cycle = true}};

	marks_find(search->marks, search->sequence, &level.marker, search->window);
	if (judge(&level, search->sequence, search->marks))
		*vector_push(&search->levels) = level;
}

static int by_count(const void *left, const void *right)
{
	const struct level *one = left;
	const struct level *other = right;

	return order_of((int64_t)other->count, (int64_t)one->count)
		       ?: order_of(one->marker.min_work_ns, other->marker.min_work_ns);
}

level_list levels_find(const struct sequence *sequence, struct stretch window, struct marks *marks)
{
	AUTO_FREE uint32_t *numbers = allocate(stretch_length(window), sizeof(*numbers));
	AUTO_FREE uint32_t *next = allocate(stretch_length(window), sizeof(*next));
	struct search search = {sequence, window, marks, .numbers = numbers, .next = next};

	search.contexts.items = allocate(MAX_CONTEXTS, sizeof(struct context));
	for (size_t length = 1; length <= MAX_MARKER_TOKENS && number_contexts(&search, length);
	     length *= 2) {
		vector_for_each(context, &search.contexts) {
			if (context->count < MIN_ITERATIONS)
				continue;
			consider_context(&search, context, length);
			if (length == 1)
				consider_long_work(&search, context);
		}
	}
	consider_cycle(&search);
	vector_for_each(level, &search.levels)
		level->votes = (size_t)*map_at(&search.votes, &(uint32_t){(uint32_t)level->count},
					       sizeof(uint32_t));
	if (search.levels.count)
		qsort(search.levels.items, search.levels.count, sizeof(struct level), by_count);
	free(search.contexts.items);
	map_clear(&search.votes);
	map_clear(&search.level_numbers);
	return search.levels;
}
