#include "report/log/old_facts.h"

enum {
	/* Old readings serve only the totals and the few old events. */
	OLD_READINGS = 256,
};

void old_facts_survey(struct old_facts *old, const uint64_t *record)
{
	if (!(*record & RECORD_TIMED))
		return;
	if (record_type(*record) == TYPE_CLOCK_PAIR) {
		old->first_pair_ticks = old->first_pair_ticks ?: record[1];
		old->last_pair_ticks = record[1];
	}
	if (record_type(*record) == TYPE_CLOCK_PROBE)
		old->last_probe_ticks = record[1];
	if (record_type(*record) == TYPE_SUMMARY)
		old->last_summary_ticks = record[1];
}

static bool is_spare_reading(const struct old_facts *old, uint64_t ticks, uint64_t *next_ticks)
{
	if (ticks < *next_ticks)
		return true;
	*next_ticks = ticks + (old->last_pair_ticks - old->first_pair_ticks) / OLD_READINGS;
	return false;
}

bool old_facts_take(struct old_facts *old, const uint64_t *record, bool events_stay)
{
	struct record_keeping keeping;
	struct record_clock_probe probe;
	uint64_t ticks = *record & RECORD_TIMED ? record[1] : 0;
	bool serves_events = old->keeps_events && events_stay;

	switch (record_type(*record)) {
	case TYPE_TOTAL:
		totals_add(&old->totals, record);
		return true;
	case TYPE_SUMMARY:
		return ticks < old->last_summary_ticks;
	case TYPE_KEEPING:
		old->keeps_events = FACT_READ(KEEPING, record, &keeping) && keeping.is_on;
		return false;
	case TYPE_CLOCK_PAIR:
		return !serves_events && ticks != old->last_pair_ticks &&
		       is_spare_reading(old, ticks, &old->next_pair_ticks);
	case TYPE_CLOCK_PROBE:
		return old->last_summary_ticks && !serves_events &&
		       ticks != old->last_probe_ticks && FACT_READ(CLOCK_PROBE, record, &probe) &&
		       is_spare_reading(old, ticks,
					(uint64_t *)map_at(&old->next_probe_ticks, &probe.peer,
							   sizeof(probe.peer)));
	default:
		return false;
	}
}

void old_facts_finish(struct old_facts *old, struct packer *packer)
{
	vector_for_each(row, &old->totals.rows)
		packer_add_fact(packer, TASK_STREAM, 0, 0, old->last_summary_ticks,
				FACT_AT_TOTAL(row));
	totals_clear(&old->totals);
	map_clear(&old->next_probe_ticks);
}
