/* The summary's names, its totals since the last flush, and the time in which the task was busy. */
#include "tracer/recorder/summary_state.h"

#define OTHER_NAMES "(other names)"

enum {
	/* For each source, since a program may make up names for ever. */
	MAX_NAMES = 2048,
	/* Long names count as several. */
	BYTES_A_NAME = 512,
	/* GPU work comes late and out of order, but by fewer pieces than this. */
	REMEMBERED_SPANS = 32 * 1024,
};

static enum measure busy_measure(enum role role)
{
	static const enum measure measures[] = {[BUSY_MPI] = MEASURE_IN_MPI,
						[BUSY_CUDA] = MEASURE_IN_CUDA,
						[BUSY_GPU] = MEASURE_GPU_BUSY,
						[BUSY_KINDS] = MEASURE_EVENTS};

	return measures[role_busy_kind(role)];
}

static uint32_t add_name(struct summary *summary, uint32_t type, const char *text,
			 const char *domain)
{
	const struct record_kind *kind = &catalog_records[type];
	enum role role = role_of(kind->source, kind->kind, text);

	if (!summary->names.count)
		*vector_push(&summary->names) = (struct summed_name){0};
	*vector_push(&summary->names) = (struct summed_name){copy_text(text), copy_text(domain),
							     type, role, busy_measure(role)};

	uint32_t number = (uint32_t)summary->names.count - 1;

	log_queue_add_fact(
		summary->log, 0, (uint64_t)summary->settled,
		FACT_SUMMED_NAME(.number = number, .type = type, .name = text, .domain = domain));
	return number;
}

/* As with the ids of stacks, 64 bits are trusted. */
static uint64_t name_hash(uint32_t type, const char *text, const char *domain)
{
	const struct record_kind *kind = &catalog_records[type];
	const char *parts[] = {kind->source, kind->kind, text, domain};
	uint64_t hash = 0;

	for (size_t index = 0; index < COUNT_OF(parts) && parts[index]; index++)
		hash = hash_bytes(hash, parts[index], strlen(parts[index]));
	return hash;
}

static void tell_of_too_many_names(struct summary *summary, const char *source)
{
	AUTO_FREE char *message = format_text(
		"%s has too many different names for --summary, so later ones are summed as "
		"`" OTHER_NAMES "`; leave numbers such as the step's out of the names",
		source);

	summary_warn(summary, "too-many-names", message);
}

uint32_t summary_name(struct summary *summary, uint32_t type, const char *text, const char *domain)
{
	const char *source = catalog_records[type].source;
	uint64_t hash = name_hash(type, text, domain);
	const int64_t *known = map_find(&summary->name_numbers, &hash, sizeof(hash));

	if (known)
		return (uint32_t)*known;

	int64_t *count = map_at(&summary->names_by_source, source, strlen(source));
	bool is_full = *count >= MAX_NAMES;

	if (is_full) {
		text = OTHER_NAMES;
		domain = NULL;
		hash = name_hash(type, text, domain);
	} else {
		*count += 1 + (int64_t)(strlen(text) + strlen(domain ?: "")) / BYTES_A_NAME;
	}

	int64_t *number = map_at(&summary->name_numbers, &hash, sizeof(hash));

	if (!*number && is_full)
		tell_of_too_many_names(summary, source);
	*number = *number ?: add_name(summary, type, text, domain);
	return (uint32_t)*number;
}

static inline int64_t interval_of(struct summary *summary, int64_t time)
{
	if (time < summary->interval_span.start || time >= summary->interval_span.end) {
		summary->interval = (time - summary->start) / summary->interval_ticks;
		summary->interval_span.start =
			summary->start + summary->interval * summary->interval_ticks;
		summary->interval_span.end = summary->interval_span.start + summary->interval_ticks;
	}
	return summary->interval;
}

struct record_total *summary_total(struct summary *summary, struct total_key key, int64_t time)
{
	struct totals *totals = &summary->totals;

	key.interval = measure_is_of_stacks(key.measure) ? 0 : interval_of(summary, time);

	uint64_t mix = (uint64_t)key.name * 61 + (uint64_t)key.peer * 7 + (uint64_t)key.comm * 29 +
		       (uint64_t)key.tid * 131 + (uint64_t)key.measure;
	uint32_t *hint = &summary->hints[mix % TOTAL_HINTS];

	if (*hint >= totals->rows.count ||
	    memcmp(&totals->rows.items[*hint], &key, sizeof(key)) != 0)
		*hint = (uint32_t)totals_find(totals, &key);
	return &totals->rows.items[*hint];
}

void summary_add_span(struct summary *summary, struct total_key key, struct span span)
{
	/* An end may be read after the event was counted until a later time. */
	if (span.end <= span.start) {
		summary_total(summary, key, span.end)->time += span.end - span.start;
		return;
	}

	/* A long span is cut no finer than the intervals will be. */
	int64_t first = interval_of(summary, span.start);
	int shift = totals_least_shift(interval_of(summary, span.end - 1) - first + 1);

	for (int64_t next = (first >> shift) + 1; span.start < span.end; next++) {
		int64_t end =
			least(span.end, summary->start + (next << shift) * summary->interval_ticks);

		summary_total(summary, key, span.start)->time += end - span.start;
		span.start = end;
	}
}

/* Both are proper sets, and they do not overlap. */
static void cover_add(struct cover *cover, const span_set *fresh)
{
	span_set *set = &cover->spans;
	size_t old = set->count;
	size_t added = fresh->count;

	vector_reserve(set, old + added);
	set->count = old + added;
	while (added) {
		size_t place = old + added - 1;

		set->items[place] = old && set->items[old - 1].start > fresh->items[added - 1].start
					    ? set->items[--old]
					    : fresh->items[--added];
	}
}

static void add_spans(struct summary *summary, struct total_key key, const span_set *set)
{
	for (size_t index = 0; index < set->count;) {
		struct span first = set->items[index++];

		summary_add_span(summary, key, first);

		struct record_total *total = summary_total(summary, key, first.end - 1);

		for (; index < set->count && set->items[index].end <= summary->interval_span.end;
		     index++)
			total->time += span_ns(set->items[index]);
	}
}

static bool is_proper_set(const span_set *set)
{
	for (size_t index = 1; index < set->count; index++)
		if (set->items[index].start < set->items[index - 1].end)
			return false;
	return true;
}

/* Leaves only what the cover does not have. */
static void keep_uncovered(span_set *set, const struct cover *cover)
{
	const span_set *covered = &cover->spans;
	span_set rest = {0};

	if (!is_proper_set(set))
		span_set_sort(set);
	if (!covered->count || set->items->start >= covered->items[covered->count - 1].end)
		return;
	vector_for_each(span, set)
		span_set_gather_rest(
			&rest, covered,
			(struct span){most(span->start, cover->forgotten_until), span->end});
	free(set->items);
	*set = rest;
}

void summary_add_busy(struct summary *summary, struct summed_stream *stream, enum measure measure)
{
	struct total_key key = {measure, stream->image, 0, 0, RECORD_NULL, RECORD_NULL, 0};
	const span_set *other =
		&summary->covers[measure == MEASURE_IN_MPI ? MEASURE_IN_CUDA : MEASURE_IN_MPI]
			 .spans;
	span_set *fresh = &stream->busy[measure].spans;
	span_set both = {0};

	if (!fresh->count)
		return;
	keep_uncovered(fresh, &summary->covers[measure]);
	add_spans(summary, key, fresh);
	cover_add(&summary->covers[measure], fresh);
	if (measure != MEASURE_GPU_BUSY && other->count)
		vector_for_each(span, fresh)
			span_set_gather(&both, other, *span);
	key.measure = MEASURE_IN_BOTH;
	add_spans(summary, key, &both);
	free(both.items);
	fresh->count = 0;
}

void summary_forget_busy(struct summary *summary)
{
	for (int measure = MEASURE_IN_MPI; measure < BUSY_MEASURES; measure++) {
		struct cover *cover = &summary->covers[measure];
		span_set *set = &cover->spans;

		if (set->count < 2 * (size_t)REMEMBERED_SPANS)
			continue;

		size_t gone = (size_t)least((int64_t)set->count - REMEMBERED_SPANS,
					    span_set_from(set, summary->settled) - set->items);

		cover->forgotten_until = gone ? set->items[gone - 1].end : cover->forgotten_until;
		set->count -= gone;
		memmove(set->items, set->items + gone, set->count * sizeof(*set->items));
	}
}

void summary_log_totals(struct summary *summary)
{
	vector_for_each(row, &summary->totals.rows)
		log_queue_add_fact(summary->log, 0, (uint64_t)summary->settled, FACT_AT_TOTAL(row));
	totals_clear(&summary->totals);
}
