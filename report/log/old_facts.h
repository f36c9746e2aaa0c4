/* What a trim makes of the facts that would otherwise pile up for ever: it adds up the totals of
 * --summary, and thins the readings of clocks. */
#pragma once

#include "report/log/packer.h"
#include "report/summary/totals.h"

/* All zeros is one that has seen nothing. */
struct old_facts {
	struct totals totals;
	uint64_t first_pair_ticks;
	uint64_t last_pair_ticks;
	uint64_t last_probe_ticks;
	uint64_t last_summary_ticks;
	uint64_t next_pair_ticks;
	struct map next_probe_ticks; /* by peer */
	bool keeps_events;
};

/* Show it each old record of the task's stream, and then each again with old_facts_take(). */
void old_facts_survey(struct old_facts *old, const uint64_t *record);

/* Returns true if the record is not to be copied. If the old events stay in the log, so
 * does every reading of their time. */
bool old_facts_take(struct old_facts *old, const uint64_t *record, bool events_stay);

/* Packs the totals, and frees all. */
void old_facts_finish(struct old_facts *old, struct packer *packer);
