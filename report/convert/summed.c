/* The rows of --summary's tables, from the additions in the task's stream. */
#include "base/spans.h"
#include "report/convert/conversion.h"

void summed_read(struct conversion *conversion, const uint64_t *record)
{
	struct summed *summed = &conversion->summed;
	struct record_summed_name name;
	struct record_summary progress;

	if (record_type(*record) == TYPE_TOTAL)
		totals_add(&summed->totals, record);
	if (record_type(*record) == TYPE_SUMMARY && FACT_READ(SUMMARY, record, &progress) &&
	    progress.interval_ticks > 0 && progress.start) {
		summed->progress = progress;
		summed->end_ticks = record[1];
	}
	if (record_type(*record) != TYPE_SUMMED_NAME || !FACT_READ(SUMMED_NAME, record, &name) ||
	    !name.name || (uint64_t)name.type >= RECORD_TYPES || !catalog_records[name.type].source)
		return;
	*map_at(&summed->name_ids, &name.number, sizeof(name.number)) =
		name_id(conversion, &(struct event_name){&catalog_records[name.type], name.name,
							 name.domain, RECORD_NULL, RECORD_NULL});
}

static void add_row(struct conversion *conversion, const char *table, const int64_t *values,
		    size_t count)
{
	memcpy(row_batch_add(conversion_batch(conversion, catalog_table(table))), values,
	       count * sizeof(*values));
}

/* A length of time, at the rate of the whole run. */
static int64_t length_ns(const struct summed *summed, int64_t ticks)
{
	double ns = (double)ticks * summed->ns_per_tick;

	return ticks == RECORD_NULL || !(ns > -1e18 && ns < 1e18) ? RECORD_NULL
								  : (int64_t)(ns + 0.5);
}

/* The last interval ends with the totals. */
static int64_t interval_start_ns(struct conversion *conversion, int64_t interval)
{
	const struct summed *summed = &conversion->summed;
	uint64_t ticks = summed->progress.start +
			 (uint64_t)interval * (uint64_t)summed->progress.interval_ticks;

	return conversion_ns(conversion, ticks < summed->end_ticks ? ticks : summed->end_ticks);
}

static void add_timed_total(struct conversion *conversion, const struct record_total *total)
{
	const struct summed *summed = &conversion->summed;
	const int64_t *name = map_find(&summed->name_ids, &total->name, sizeof(total->name));
	int64_t start = interval_start_ns(conversion, total->interval);
	int64_t end = interval_start_ns(conversion, total->interval + (INT64_C(1) << total->shift));
	int64_t total_ns = length_ns(summed, total->time);

	if (!log_summary_image(&conversion->summary, (uint32_t)total->owner) ||
	    (total->measure == MEASURE_EVENTS && !name)) {
		conversion->unknown_records++;
	} else if (total->measure == MEASURE_EVENTS) {
		int64_t values[] = {thread_id(conversion, (uint32_t)total->owner, total->tid, NULL),
				    *name,
				    total->comm,
				    total->peer,
				    start,
				    end,
				    total->calls,
				    total_ns,
				    length_ns(summed, total->shortest),
				    length_ns(summed, total->longest),
				    total->messages,
				    total->largest,
				    total->sent_bytes,
				    total->received_bytes};

		add_row(conversion, "_totals", values, COUNT_OF(values));
	} else {
		int64_t values[] = {(uint32_t)total->owner,
				    total->tid ?: RECORD_NULL,
				    total->measure,
				    start,
				    end,
				    total->calls,
				    total_ns};

		add_row(conversion, "_time_totals", values, COUNT_OF(values));
	}
}

static void add_stack_total(struct conversion *conversion, const struct record_total *total)
{
	int64_t values[] = {image_of_pid(conversion, total->owner, (uint64_t)total->first_seen),
			    total->tid ?: RECORD_NULL,
			    total->name,
			    total->measure == MEASURE_BLOCKED_SAMPLES,
			    total->calls,
			    total->time};

	if (*values)
		add_row(conversion, "_stack_totals", values, COUNT_OF(values));
	else if (total->measure == MEASURE_SAMPLES)
		conversion->summed.unowned_samples += total->calls;
}

void summed_add(struct conversion *conversion)
{
	struct summed *summed = &conversion->summed;
	uint64_t start = summed->progress.start;

	if (!summed->end_ticks)
		return;

	int64_t end_ns = conversion_ns(conversion, summed->end_ticks);
	int64_t values[] = {1, end_ns, summed->progress.events};

	summed->ns_per_tick = (double)(end_ns - conversion_ns(conversion, start)) /
			      (double)most(1, (int64_t)(summed->end_ticks - start));
	add_row(conversion, "_summaries", values, COUNT_OF(values));
	vector_for_each(total, &summed->totals.rows)
		(measure_is_of_stacks(total->measure) ? add_stack_total
						      : add_timed_total)(conversion, total);
	conversion->unowned_samples = summed->unowned_samples;
	conversion->last_event_ns = most(conversion->last_event_ns, end_ns);
}

void summed_free(struct summed *summed)
{
	totals_clear(&summed->totals);
	map_clear(&summed->name_ids);
}
