#include "analysis/analysis.h"

#include "analysis/finders.h"
#include "analysis/replay/replay.h"
#include "base/failure.h"
#include "base/words.h"

enum {
	MIN_PATIENCE_NS = 1000 * 1000 * 1000,
};

int analysis_begin(struct analysis *analysis, struct reading *reading)
{
	struct model *model = &analysis->model;
	struct needs needs = {0};

	*analysis = (struct analysis){.findings.model = model};

	int result = model_load_with_events(model, reading) ?: needs_load(&needs, model, reading);

	reading_dismiss(reading);
	if (result == 0) {
		AUTO_FREE int64_t *ideal_ends = replay_on_ideal_network(model, &needs);

		analysis->useful_ns = allocate(model->ranks.count, sizeof(*analysis->useful_ns));
		result = efficiency_find_useful(model, analysis->useful_ns);
		analysis->efficiency = efficiency_find(model, analysis->useful_ns, ideal_ends);
		waits_find(&analysis->waits, model, &needs);
	}
	result = result ?: iterations_find(&analysis->iterations, model, &needs, NULL);
	needs_free(&needs);
	return result < 0 ? fail("cannot analyse the report: %s", failure_message()) : 0;
}

int analysis_find_hangs(struct analysis *analysis)
{
	/* A wait like those that have ended before is no sign of a hang. */
	int64_t patience_ns = most(MIN_PATIENCE_NS, 2 * analysis->waits.longest_ns);

	if (find_hangs(&analysis->findings, patience_ns) < 0)
		return -1;
	find_standstill(&analysis->findings, patience_ns);
	return find_differing_roots(&analysis->findings);
}

int analysis_find(struct analysis *analysis, double threshold_percent)
{
	struct findings *findings = &analysis->findings;
	int64_t doubtful_ns = analysis->waits.doubtful_ns;

	findings->threshold_percent = threshold_percent;
	if (analysis_find_hangs(analysis) < 0 || find_by_sql(findings) < 0)
		return fail("cannot analyse the report: %s", failure_message());
	find_delays(analysis);
	find_gpu_idle(analysis);
	if (doubtful_ns)
		text_list_add(
			&findings->limits,
			format_text(
				"waits shorter than the clock error are left out; they add up to %s",
				words_duration(doubtful_ns).text));
	findings_sort(findings);
	return 0;
}

void analysis_end(struct analysis *analysis)
{
	findings_free(&analysis->findings);
	free(analysis->couplings.items);
	free(analysis->efficiency.items);
	free(analysis->useful_ns);
	iterations_free(&analysis->iterations);
	waits_free(&analysis->waits);
	model_free(&analysis->model);
}
