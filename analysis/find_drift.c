/* Iterations that get slower as the run goes on. So do all when a machine gets busier, so they must
 * be seen to do more, or else slow down all the way. */
#include "analysis/excess.h"
#include "analysis/finders.h"
#include "base/words.h"

enum {
	MIN_ITERATIONS = 4 * SERIES_FIFTHS,
	MIN_DRIFT_PERCENT = 20,
	MAX_TOLD = 3,
};

struct trend {
	int64_t paces_ns[SERIES_FIFTHS];
	int64_t excess_ns; /* in all, over the first fifth's pace */
	bool has_setback;
	bool is_even; /* each fifth has a fair part of the rise */
};

static struct trend trend_of(const struct series *series)
{
	struct trend trend = {.is_even = true};
	const int64_t *paces_ns = trend.paces_ns;

	for (size_t fifth = 0; fifth < SERIES_FIFTHS; fifth++)
		trend.paces_ns[fifth] = series_fifth_ns(series, fifth);

	int64_t rise_ns = paces_ns[SERIES_FIFTHS - 1] - paces_ns[0];

	for (size_t fifth = 1; fifth < SERIES_FIFTHS; fifth++) {
		size_t first = series_fifth(series, fifth);
		size_t end = series_fifth(series, fifth + 1);
		int64_t step_ns = paces_ns[fifth] - paces_ns[fifth - 1];

		trend.excess_ns += (paces_ns[fifth] - paces_ns[0]) * (int64_t)(end - first);
		trend.has_setback |= 4 * step_ns < -rise_ns;
		/* A busy machine leaves some steps as quick as they were. */
		trend.is_even &= 10 * step_ns > rise_ns &&
				 series_quantile_ns(series, first, end, 10) >
					 series_quantile_ns(series, series_fifth(series, fifth - 1),
							    first, 10) +
						 rise_ns / 10;
	}
	return trend;
}

/* The first fifth is usual, and those from `odd_fifth` on are odd. The caller frees it. */
static uint8_t *kinds_of(const struct series *series, size_t odd_fifth)
{
	uint8_t *kinds = allocate(series->count, sizeof(*kinds));

	for (size_t index = series_fifth(series, 0); index < series_fifth(series, 1); index++)
		kinds[index] = ITERATION_USUAL;
	for (size_t index = series_fifth(series, odd_fifth); index < series->count; index++)
		kinds[index] = ITERATION_ODD;
	return kinds;
}

static void tell(struct analysis *analysis, const struct series *series, struct finding *finding,
		 const struct trend *trend, const struct contrast *contrast)
{
	struct findings *findings = &analysis->findings;
	int64_t early_ns = trend->paces_ns[0];
	int64_t late_ns = trend->paces_ns[SERIES_FIFTHS - 1];
	AUTO_FREE char *who = findings_who(findings, finding->step, &contrast->ranks);
	AUTO_FREE char *cost = findings_cost_words(findings, finding);
	AUTO_FREE uint8_t *kinds = kinds_of(series, 1);

	contrast_blame(finding, contrast);
	excess_add(finding, analysis, series, kinds);
	finding->text = format_text(
		"Steps get slower as the run goes on, from %s in its first fifth to %s in its last. "
		"They take %.1f times as long%s, on %s. That costs %s.",
		words_duration(early_ns).text, words_duration(late_ns).text,
		(double)late_ns / (double)most(early_ns, 1), contrast->place, who, cost);
	finding->advice = copy_text(
		contrast->ranks.count < finding->ranks.count
			? "Work gathers on some ranks; balance it anew during the run."
			: "Look for what grows with each step: a list that is searched, a mesh, or a solver's iterations.");
	findings_add(findings, finding);
}

static bool find_in_series(struct analysis *analysis, const struct series *series)
{
	struct trend trend = trend_of(series);

	if (trend.has_setback ||
	    100 * trend.paces_ns[SERIES_FIFTHS - 1] < (100 + MIN_DRIFT_PERCENT) * trend.paces_ns[0])
		return false;

	struct finding finding = contrast_finding(analysis, series, "drift");
	AUTO_FREE uint8_t *kinds = kinds_of(series, SERIES_FIFTHS - 1);
	struct contrast contrast = {0};

	finding.cost_ns = trend.excess_ns * (int64_t)finding.ranks.count;
	finding.worst =
		(struct span){series->iterations[series_fifth(series, SERIES_FIFTHS - 1)].start,
			      series_span(series).end};
	if (findings_matter(&analysis->findings, &finding))
		contrast = contrast_find(analysis, series, kinds);

	/* What the ranks only wait for is another finding's. */
	bool is_real = contrast.excess_ns > 0 && 3 * contrast.own_ns >= contrast.excess_ns &&
		       (trend.is_even || 2 * contrast.shown_ns >= contrast.excess_ns);

	if (is_real)
		tell(analysis, series, &finding, &trend, &contrast);
	contrast_free(&contrast);
	finding_free(&finding);
	return is_real;
}

void find_drift(struct analysis *analysis, const series_list *list)
{
	int told = 0;

	vector_for_each(series, list)
		if (series->count >= MIN_ITERATIONS && told < MAX_TOLD)
			told += find_in_series(analysis, series);
}
