#include "report/summary/totals.h"

#include "base/spans.h"

enum {
	MAX_INTERVALS = 64,
	/* About 300 KiB of a report. A program with more totals gets fewer intervals. */
	MAX_TIMED_ROWS = 6000,
	MAX_SHIFT = 32,
};

size_t totals_find(struct totals *totals, const struct total_key *key)
{
	int64_t *number = map_at(&totals->numbers, key, sizeof(*key));

	if (!*number) {
		struct record_total *row = vector_push(&totals->rows);

		*row = (struct record_total){.shortest = RECORD_NULL,
					     .longest = RECORD_NULL,
					     .largest = RECORD_NULL,
					     .sent_bytes = RECORD_NULL,
					     .received_bytes = RECORD_NULL};
		memcpy(row, key, sizeof(*key));
		*number = (int64_t)totals->rows.count;
		totals->timed_rows += !measure_is_of_stacks(key->measure);
	}
	return (size_t)*number - 1;
}

/* A damaged log may hold any number. */
static void add_wrapping(int64_t *sum, int64_t amount)
{
	*sum = (int64_t)((uint64_t)*sum + (uint64_t)amount);
}

static void add_row(struct totals *totals, const struct record_total *addition)
{
	struct total_key key;

	memcpy(&key, addition, sizeof(key));
	key.interval = key.interval >> totals->shift << totals->shift;

	size_t index = totals_find(totals, &key);
	struct record_total *row = &totals->rows.items[index];

	row->shift = measure_is_of_stacks(key.measure) ? 0 : totals->shift;
	add_wrapping(&row->calls, addition->calls);
	add_wrapping(&row->time, addition->time);
	add_wrapping(&row->messages, addition->messages);
	if (addition->shortest != RECORD_NULL)
		total_see_length(row, addition->shortest);
	row->first_seen = row->first_seen ?: addition->first_seen;
	row->longest = most(row->longest, addition->longest);
	row->largest = most(row->largest, addition->largest);
	total_add_bytes(&row->sent_bytes, addition->sent_bytes);
	total_add_bytes(&row->received_bytes, addition->received_bytes);
}

static void widen(struct totals *totals, int shift)
{
	struct totals wider = {.shift = shift, .last_interval = totals->last_interval};

	vector_for_each(row, &totals->rows)
		add_row(&wider, row);
	totals_clear(totals);
	*totals = wider;
}

int totals_least_shift(int64_t intervals)
{
	int shift = 0;

	while ((intervals - 1) >> shift >= MAX_INTERVALS)
		shift++;
	return shift;
}

void totals_add(struct totals *totals, const uint64_t *record)
{
	struct record_total addition;

	if (!FACT_READ(TOTAL, record, &addition) || (uint64_t)addition.shift > MAX_SHIFT ||
	    (uint64_t)addition.interval >> MAX_SHIFT)
		return;
	totals->last_interval = most(totals->last_interval, addition.interval);

	int shift = (int)most(addition.shift, totals_least_shift(totals->last_interval + 1));

	if (shift > totals->shift)
		widen(totals, shift);
	add_row(totals, &addition);
	while (totals->timed_rows > MAX_TIMED_ROWS && totals->last_interval >> totals->shift)
		widen(totals, totals->shift + 1);
}

void totals_clear(struct totals *totals)
{
	free(totals->rows.items);
	map_clear(&totals->numbers);
	*totals = (struct totals){0};
}
