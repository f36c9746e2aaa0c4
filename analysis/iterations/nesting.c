#include "analysis/iterations/nesting.h"

#include "analysis/iterations/quantiles.h"

enum {
	SAMPLED_ROUNDS = 64,
	SAMPLED_SIZES = 8,
};

/* What the sampled outer rounds have. */
struct survey {
	const struct sequence *sequence;
	const struct marks *inner;
	struct usual_round usual;

	size_t count;
	int64_t repeats[SAMPLED_ROUNDS];
	int64_t extra_tokens[SAMPLED_ROUNDS];
	int64_t seams[SAMPLED_ROUNDS];
	int64_t usual_works[SAMPLED_ROUNDS];
	size_t resized;
	size_t coupled;

	size_t inner_count;
	size_t alone;
};

static int percent_of(size_t part, size_t whole)
{
	return whole ? (int)(100 * part / whole) : 0;
}

int marks_uniform_percent(const struct marks *marks, const struct sequence *sequence)
{
	size_t pairs = marks->count < 2 ? 0 : marks->count - 2;
	size_t count = pairs < SAMPLED_ROUNDS ? pairs : SAMPLED_ROUNDS;
	size_t same = 0;
	size_t uniform = 0;

	for (size_t index = 0; index < count; index++) {
		size_t first = sample_index(index, count, pairs);
		struct stretch round = marks_round(marks, first);
		struct stretch next = marks_round(marks, first + 1);

		same += sequence_is_same(sequence, round, next);
		uniform += sequence_has_same_shapes(sequence, round, next);
	}
	return 10 * same > count ? percent_of(uniform, same) : UNIFORMITY_UNKNOWN;
}

static size_t marks_before(const struct marks *marks, size_t place)
{
	return COUNT_LEADING(index, marks->count - 1, marks->places[index] < place);
}

/* Whether the round has messages that the other stretch lacks. Goes by its first few. */
static bool has_new_sizes(const struct sequence *sequence, struct stretch round,
			  struct stretch other)
{
	size_t sizes = 0;

	for (size_t place = round.first; place < round.end && sizes < SAMPLED_SIZES; place++) {
		size_t match = other.first;

		if (!sequence_has_size(sequence, place))
			continue;
		while (match < other.end && sequence->shapes[match] != sequence->shapes[place])
			match++;
		if (match == other.end)
			return true;
		sizes++;
	}
	return false;
}

/* Whether an inner round has the messages of the one before it, but not those of an earlier outer
 * round. */
static bool is_resized(const struct survey *survey, size_t index, struct stretch earlier)
{
	struct stretch round = marks_round(survey->inner, index);

	return index &&
	       !has_new_sizes(survey->sequence, round, marks_round(survey->inner, index - 1)) &&
	       has_new_sizes(survey->sequence, round, earlier);
}

/* A round with the usual tokens counts with the usual work, unless it is the seam: so a busy
 * machine's delays make no extras. */
static void add_outer_round(struct survey *survey, struct stretch whole, struct stretch earlier)
{
	const struct sequence *sequence = survey->sequence;
	const struct usual_round *usual = &survey->usual;
	size_t length = stretch_length(usual->stretch);
	size_t first = marks_before(survey->inner, whole.first);
	size_t end = marks_before(survey->inner, whole.end);
	int64_t repeats = (int64_t)(end - first);
	int64_t usual_ns = repeats * usual->work_ns;
	int64_t extra_ns = 0;
	int64_t others_length = 0;
	int64_t seam_length = 0;

	for (size_t index = first; index < end; index++) {
		struct stretch round = marks_round(survey->inner, index);

		if (!are_near((int64_t)stretch_length(round), (int64_t)length) || index + 1 == end)
			extra_ns += sequence_work_ns(sequence, round) - usual->work_ns;
		others_length += seam_length;
		seam_length = (int64_t)stretch_length(round);
		survey->alone += !sequence_is_coupled(sequence, round);
	}
	survey->resized +=
		repeats >= 2 && is_resized(survey, first + (end - first - 1) / 2, earlier);
	survey->inner_count += end - first;
	survey->coupled += sequence_is_coupled(sequence, whole);
	survey->repeats[survey->count] = repeats;
	survey->extra_tokens[survey->count] =
		(int64_t)stretch_length(whole) - repeats * (int64_t)length;
	survey->seams[survey->count] = others_length
					       ? 100 * seam_length * (repeats - 1) / others_length
					       : 100 * seam_length / (int64_t)length;
	survey->usual_works[survey->count++] =
		100 * usual_ns / most(1, usual_ns + most(0, extra_ns));
}

static size_t count_new_tokens(const struct sequence *sequence, struct stretch inner,
			       struct stretch outer)
{
	struct map tokens = {0};

	for (size_t place = inner.first; place < inner.end; place++)
		map_at(&tokens, &sequence->tokens[place], sizeof(uint32_t));

	size_t known = tokens.count;

	for (size_t place = outer.first; place < outer.end; place++)
		map_at(&tokens, &sequence->tokens[place], sizeof(uint32_t));

	size_t count = tokens.count - known;

	map_clear(&tokens);
	return count;
}

struct nesting nesting_of(const struct sequence *sequence, const struct marks *inner,
			  const struct marks *outer)
{
	struct survey survey = {sequence, inner, marks_usual_round(inner, sequence), .count = 0};
	size_t rounds = outer->count - 1;
	size_t count = rounds < SAMPLED_ROUNDS ? rounds : SAMPLED_ROUNDS;
	size_t fixed = 0;
	size_t steady = 0;

	for (size_t index = 0; index < count; index++) {
		size_t round = sample_index(index, count, rounds);

		add_outer_round(&survey, marks_round(outer, round),
				marks_round(outer, round ? round - 1 : 1));
	}

	for (size_t index = 1; index < count; index++)
		steady += are_near(survey.repeats[index], survey.repeats[index - 1]);

	int64_t repeats = median_of(survey.repeats, count);

	for (size_t index = 0; index < count; index++)
		fixed += survey.repeats[index] == repeats;
	return (struct nesting){
		.usual = survey.usual,
		.outer_count = rounds,
		.new_tokens = count_new_tokens(sequence, survey.usual.stretch,
					       marks_round(outer, rounds / 2)),
		.repeats = repeats,
		.extra_tokens = median_of(survey.extra_tokens, count),
		.seam_percent = median_of(survey.seams, count),
		.usual_work_percent = median_of(survey.usual_works, count),
		.fixed_percent = percent_of(fixed, count),
		.steady_percent = percent_of(steady, count - 1),
		.resized_percent = percent_of(survey.resized, count),
		.coupled_percent = percent_of(survey.coupled, count),
		.uniform_percent = marks_uniform_percent(inner, sequence),
		.alone_percent = percent_of(survey.alone, survey.inner_count),
	};
}
