/* Iterations that take much longer than the usual one. A busy machine makes some at random, so they
 * must either come at a fixed period, or be seen to do more. */
#include <math.h>
#include <string.h>

#include "analysis/excess.h"
#include "analysis/finders.h"
#include "analysis/iterations/quantiles.h"
#include "base/words.h"

enum {
	MIN_ITERATIONS = 10,
	BLOCK_ITERATIONS = 32, /* the usual time is that of a block, since it may drift */
	SLOW_PERCENT = 130,
	IRREGULAR_SLOW_PERCENT = 200,
	NEIGHBOURS = 8, /* a period is sought among the distances to so many slow ones */
	TRIED_PERIODS = 8,
	MAX_TOLD = 3,
};

#define MAX_CHANCE 1e-3

struct slowness {
	struct analysis *analysis;
	const struct series *series;
	int64_t *usual_ns; /* by iteration */
	uint8_t *kinds;
};

struct rhythm {
	size_t period; /* 0 for none */
	size_t phase;
	int64_t excess_ns;
	bool is_sure; /* chance would hardly give it */
};

static int64_t excess_ns(const struct slowness *in, size_t index)
{
	return span_ns(in->series->iterations[index]) - in->usual_ns[index];
}

/* The first does what is left of start-up. */
static bool is_slow(const struct slowness *in, size_t index, int percent)
{
	return index && index >= in->series->warm_up_count &&
	       100 * excess_ns(in, index) > (percent - 100) * in->usual_ns[index];
}

static void find_usual(struct slowness *in)
{
	size_t count = in->series->count;

	for (size_t first = 0; first < count;) {
		size_t end = first + 2 * (size_t)BLOCK_ITERATIONS > count
				     ? count
				     : first + BLOCK_ITERATIONS;
		int64_t ns = series_quantile_ns(in->series, first, end, SERIES_USUAL_PERCENT);

		while (first < end)
			in->usual_ns[first++] = ns;
	}
}

/* A pair of slow iterations weighs as much as the quicker of the two. */
static void weigh_distances(const struct slowness *in, const index_list *slow, int64_t *weights)
{
	for (size_t one = 0; one < slow->count; one++)
		for (size_t other = one + 1; other < slow->count && other <= one + NEIGHBOURS;
		     other++)
			weights[slow->items[other] - slow->items[one]] += least(
				excess_ns(in, slow->items[one]), excess_ns(in, slow->items[other]));
}

/* Of the phases at which nearly all iterations are slow, the one that loses most. */
static struct rhythm try_period(const struct slowness *in, const index_list *slow, size_t period)
{
	size_t count = in->series->count;
	AUTO_FREE size_t *hits = allocate(period, sizeof(*hits));
	AUTO_FREE int64_t *excesses_ns = allocate(count / period + 1, sizeof(*excesses_ns));
	struct rhythm best = {0};

	vector_for_each(index, slow)
		hits[*index % period]++;
	for (size_t phase = 0; phase < period; phase++) {
		size_t due = 0;

		for (size_t index = phase ?: period; hits[phase] >= 2 && index < count;
		     index += period)
			excesses_ns[due++] = excess_ns(in, index);
		/* The last iteration's output may be taken for shut-down. */
		if (!due ||
		    5 * hits[phase] < 4 * (due - ((count - 1) % period == phase && due > 2)))
			continue;

		int64_t ns = median_of(excesses_ns, due) * (int64_t)due;
		double others = (double)(slow->count - hits[phase] + 1) / (double)(count - due + 1);
		double chance = pow(others, (double)hits[phase]) *
				pow((double)due, (double)(due - hits[phase]));

		/* Any two are a period apart, but a program counts its period from the start. */
		if (ns > best.excess_ns && (hits[phase] > 2 || !phase || phase == period - 1))
			best = (struct rhythm){period, phase, ns,
					       (others < 0.5 && hits[phase] >= 20) ||
						       chance * (double)period * TRIED_PERIODS <
							       MAX_CHANCE};
	}
	return best;
}

/* Then the iterations' numbers do not tell how far apart they were. */
static bool has_unrecorded_steps(const struct slowness *in)
{
	const struct series *series = in->series;
	const span_set *recorded =
		&in->analysis->model.ranks.items[series->ranks.items[0]].recorded;
	struct span all = {series->iterations->start, series->iterations[series->count - 1].end};

	return recorded->count > 1 && span_set_ns(recorded, all) < span_ns(all);
}

static struct rhythm find_rhythm(const struct slowness *in)
{
	size_t count = in->series->count;
	AUTO_FREE int64_t *weights = allocate(count, sizeof(*weights));
	struct rhythm best = {0};
	index_list slow = {0};

	for (size_t index = 0; index < count; index++)
		if (is_slow(in, index, SLOW_PERCENT))
			*vector_push(&slow) = (uint32_t)index;
	weigh_distances(in, &slow, weights);
	for (int tried = 0; tried < TRIED_PERIODS && !has_unrecorded_steps(in); tried++) {
		size_t period = 2;

		for (size_t distance = 2; distance <= count / 2; distance++)
			period = weights[distance] > weights[period] ? distance : period;
		if (!weights[period])
			break;

		struct rhythm rhythm = try_period(in, &slow, period);

		best = rhythm.excess_ns > best.excess_ns ? rhythm : best;
		weights[period] = 0;
	}
	free(slow.items);
	return best;
}

static const char *ordinal_suffix(size_t number)
{
	static const char *const suffixes[] = {"th", "st", "nd", "rd"};

	return number % 10 < COUNT_OF(suffixes) && number % 100 / 10 != 1 ? suffixes[number % 10]
									  : "th";
}

static const char *advice_for(enum doing doing, bool is_regular)
{
	if (doing == DOING_IO)
		return "Write less or less often, write in binary, or let the output overlap the next steps.";
	if (doing == DOING_GC)
		return "Make fewer objects in a step, or call gc.freeze() after start-up.";
	return is_regular ? "Do that work less often, or make it faster."
			  : "Look at these steps in the timeline to see why they do more.";
}

/* What the odd iterations are, as a sentence's start. Sets the finding's worst one. */
static char *subject_words(const struct slowness *in, size_t period, struct finding *finding)
{
	const struct series *series = in->series;
	AUTO_FREE int64_t *ratios = allocate(series->count, sizeof(*ratios));
	size_t count = 0;
	size_t worst = 0;

	for (size_t index = 0; index < series->count; index++) {
		if (in->kinds[index] != ITERATION_ODD)
			continue;
		worst = !count || excess_ns(in, index) > excess_ns(in, worst) ? index : worst;
		ratios[count++] =
			100 * span_ns(series->iterations[index]) / most(1, in->usual_ns[index]);
	}
	finding->worst = series->iterations[worst];

	AUTO_FREE char *which =
		period	    ? format_text("Every %zu%s step takes", period, ordinal_suffix(period))
		: count > 1 ? format_text("%zu of %zu steps, such as number %zu, take", count,
					  series->count, series->first_number + worst)
			    : format_text("Step %zu of the main loop takes",
					  series->first_number + worst);

	return format_text(
		"%s %.1f times as long as the usual %s", which,
		(double)median_of(ratios, count) / 100,
		words_duration(series_quantile_ns(series, 0, series->count, SERIES_USUAL_PERCENT))
			.text);
}

/* Returns whether the odd iterations made a finding. */
static bool tell(const struct slowness *in, struct rhythm rhythm)
{
	struct findings *findings = &in->analysis->findings;
	struct finding finding = contrast_finding(in->analysis, in->series, "slow-iterations");
	struct contrast contrast = {0};

	finding.cost_ns = rhythm.excess_ns * (int64_t)finding.ranks.count;
	if (findings_matter(findings, &finding) &&
	    memchr(in->kinds, ITERATION_USUAL, in->series->count))
		contrast = contrast_find(in->analysis, in->series, in->kinds);

	/* What the ranks only wait for is another finding's. */
	bool is_real = contrast.excess_ns > 0 && 3 * contrast.own_ns >= contrast.excess_ns &&
		       (rhythm.is_sure || 5 * contrast.shown_ns >= 2 * contrast.excess_ns);

	if (is_real) {
		AUTO_FREE char *subject = subject_words(in, rhythm.period, &finding);
		AUTO_FREE char *who = findings_who(findings, finding.step, &contrast.ranks);
		AUTO_FREE char *cost = findings_cost_words(findings, &finding);

		contrast_blame(&finding, &contrast);
		excess_add(&finding, in->analysis, in->series, in->kinds);
		finding.text = format_text("%s%s, on %s. That costs %s.", subject, contrast.place,
					   who, cost);
		finding.advice = copy_text(advice_for(contrast.doing, rhythm.period));
		findings_add(findings, &finding);
	}
	contrast_free(&contrast);
	finding_free(&finding);
	return is_real;
}

static bool is_due(struct rhythm rhythm, size_t index)
{
	return rhythm.period && index && index % rhythm.period == rhythm.phase;
}

static enum iteration_kind plain_kind(const struct slowness *in, size_t index)
{
	return !index || index < in->series->warm_up_count || is_slow(in, index, SLOW_PERCENT)
		       ? ITERATION_IGNORED
		       : ITERATION_USUAL;
}

static int find_in_series(struct analysis *analysis, const struct series *series)
{
	AUTO_FREE int64_t *usual_ns = allocate(series->count, sizeof(*usual_ns));
	AUTO_FREE uint8_t *kinds = allocate(series->count, sizeof(*kinds));
	struct slowness in = {analysis, series, usual_ns, kinds};
	struct rhythm rest = {0};

	find_usual(&in);

	struct rhythm rhythm = find_rhythm(&in);

	for (size_t index = 0; index < series->count; index++)
		kinds[index] = is_due(rhythm, index) ? ITERATION_ODD : plain_kind(&in, index);

	bool has_rhythm = rhythm.period && tell(&in, rhythm);

	/* The last does what begins shut-down. */
	for (size_t index = 0; index < series->count; index++) {
		bool is_odd = is_slow(&in, index, IRREGULAR_SLOW_PERCENT) &&
			      index + 1 < series->count && !(has_rhythm && is_due(rhythm, index));

		kinds[index] = is_odd ? ITERATION_ODD : plain_kind(&in, index);
		rest.excess_ns += is_odd ? excess_ns(&in, index) : 0;
	}
	return has_rhythm + tell(&in, rest);
}

void find_slow_iterations(struct analysis *analysis, const series_list *list)
{
	int told = 0;

	vector_for_each(series, list)
		if (series->count >= MIN_ITERATIONS && told < MAX_TOLD)
			told += find_in_series(analysis, series) > 0;
}
