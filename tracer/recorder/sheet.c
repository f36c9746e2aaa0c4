/* The recorder's end of a tally sheet. The program may have written anything over it. */
#include "tracer/recorder/state.h"

/* A call that lasts this long is told of while it goes on, in case all of us are killed. */
#define LONG_PENDING_NS NS_PER_S

static const struct tally_sheet *copy_of(const struct tally_sheet *sheet)
{
	static struct tally_sheet copy;

	memcpy(&copy, sheet, sizeof(copy));
	copy.texts[SHEET_TEXT_BYTES - 1] = '\0';
	return &copy;
}

static void report_pending(struct recorder *recorder, struct stream *stream,
			   struct tally_sheet *live)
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

	const struct tally_sheet *sheet = copy_of(live);
	const struct tally *tally = &sheet->tallies[sheet->pending_tally % SHEET_TALLIES];

	if (start && start == atomic_load(&live->pending_start))
		pending = (struct record_osrt_pending){stream->number,
						       tally->tid,
						       tally->type,
						       sheet_text(sheet, tally->name_at),
						       sheet_text(sheet, tally->path_at),
						       sheet->pending_address,
						       start};
	stream->reported_pending_start = pending.start;
	recorder_add(recorder, stream->image, FACT_AT_OSRT_PENDING(&pending));
}

void sheet_report(struct recorder *recorder, struct stream *stream)
{
	struct tally_sheet *live = ring_sheet(stream->ring, stream->capacity);

	if (recorder->discarding_since_ns || stream->is_corrupt)
		return;
	report_pending(recorder, stream, live);
	if (!stream->is_ending || !live->count)
		return;

	const struct tally_sheet *sheet = copy_of(live);

	for (uint32_t index = 0; index < sheet->count && index < SHEET_TALLIES; index++) {
		struct record_osrt_tally fact =
			tally_fact(sheet, &sheet->tallies[index], recorder->session->ns_per_tick);

		if (fact.calls)
			recorder_add(recorder, stream->image, FACT_AT_OSRT_TALLY(&fact));
	}
}
