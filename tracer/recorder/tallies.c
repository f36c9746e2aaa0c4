/* The recorder's end of a table of tallies. The program may have written anything over it. */
#include "tracer/recorder/state.h"

/* A call that lasts this long is told of while it goes on, in case all of us are killed. */
#define LONG_PENDING_NS NS_PER_S

static const struct tally_table *copy_of(const struct tally_table *table)
{
	static struct tally_table copy;

	memcpy(&copy, table, sizeof(copy));
	copy.texts[TALLY_TEXT_BYTES - 1] = '\0';
	return &copy;
}

static void report_pending(struct recorder *recorder, struct stream *stream,
			   struct tally_table *live)
{
	const struct session *session = recorder->session;
	/* Pairs with the release in visit_begin(). */
	uint64_t start = atomic_load_explicit(&live->pending_start, memory_order_acquire);
	struct record_osrt_pending pending = {.stream = stream->number};

	if (!stream->is_ending &&
	    (double)(int64_t)(ticks_read(session->use_counter) - start) * session->ns_per_tick <
		    LONG_PENDING_NS)
		start = 0;
	if (start == stream->reported_pending_start)
		return;

	const struct tally_table *table = copy_of(live);
	const struct tally *tally = &table->tallies[table->pending_tally % MAX_TALLIES];

	if (start && start == atomic_load(&live->pending_start))
		pending = (struct record_osrt_pending){stream->number,
						       tally->tid,
						       tally->type,
						       tally_text(table, tally->name_at),
						       tally_text(table, tally->path_at),
						       table->pending_address,
						       start};
	stream->reported_pending_start = pending.start;
	recorder_add(recorder, stream->image, FACT_AT_OSRT_PENDING(&pending));
}

void tallies_report(struct recorder *recorder, struct stream *stream)
{
	struct tally_table *live = ring_tallies(stream->ring);

	if (!stream->has_tallies || recorder->discarding_since_ns || stream->is_corrupt)
		return;
	report_pending(recorder, stream, live);
	if (!stream->is_ending || !live->count)
		return;

	const struct tally_table *table = copy_of(live);

	for (uint32_t index = 0; index < table->count && index < MAX_TALLIES; index++) {
		struct record_osrt_tally fact =
			tally_fact(table, &table->tallies[index], recorder->session->ns_per_tick);

		if (fact.calls)
			recorder_add(recorder, stream->image, FACT_AT_OSRT_TALLY(&fact));
	}
}
