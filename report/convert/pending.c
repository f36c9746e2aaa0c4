#include "report/convert/conversion.h"

struct pending_call {
	struct record_osrt_pending record; /* it owns its texts */
	uint32_t image;
	bool lacks_event;
};

static void forget(struct record_osrt_pending *call)
{
	free((char *)call->name);
	free((char *)call->path);
}

void pending_call_read(struct conversion *conversion, const uint64_t *record)
{
	size_t streams = conversion->log->streams.count;
	struct record_osrt_pending call;

	if (!FACT_READ(OSRT_PENDING, record, &call) || (uint64_t)call.stream >= streams)
		return;
	if (!conversion->pending_calls)
		conversion->pending_calls = allocate(streams, sizeof(struct pending_call));
	forget(&conversion->pending_calls[call.stream].record);
	call.name = copy_text(call.name);
	call.path = copy_text(call.path);
	conversion->pending_calls[call.stream].record = call;
}

void pending_call_check(struct conversion *conversion, uint32_t stream, uint32_t image,
			int64_t latest_ns)
{
	if (!conversion->pending_calls)
		return;

	struct pending_call *pending = &conversion->pending_calls[stream];
	const struct record_osrt_pending *call = &pending->record;

	pending->image = image;
	/* After a kill, the log may have the call's event without the fact that it was over. */
	pending->lacks_event = call->type >= TYPE_OSRT_IO && call->type <= TYPE_OSRT_WAIT &&
			       call->name && conversion_ns(conversion, call->start) > latest_ns;
}

static void add_call(struct conversion *conversion, const struct record_osrt_pending *call,
		     uint32_t image)
{
	const struct record_kind *kind = &catalog_records[call->type];
	int64_t name = name_id(
		conversion, &(struct event_name){kind, call->name, NULL, RECORD_NULL, RECORD_NULL});
	union cell *cell = row_batch_add(conversion_batch(conversion, catalog_table("_events")));

	cell++->integer = ++conversion->last_id;
	cell++->integer = thread_id(conversion, image, call->tid, NULL);
	cell++->integer = name;
	cell++->integer = conversion_ns(conversion, call->start);
	cell++->integer = RECORD_NULL;
	cell->integer = 1;

	cell = row_batch_add(conversion_batch(conversion, &catalog_tables[kind->table]));
	cell++->integer = conversion->last_id;
	*cell++ = text_cell(call->path);
	cell++->integer = RECORD_NULL;
	cell++->integer = RECORD_NULL;
	cell->integer = call->address;
}

void pending_calls_add(struct conversion *conversion)
{
	for (size_t stream = 0;
	     conversion->pending_calls && stream < conversion->log->streams.count; stream++) {
		const struct pending_call *pending = &conversion->pending_calls[stream];

		if (pending->lacks_event)
			add_call(conversion, &pending->record, pending->image);
	}
}

void pending_calls_free(struct conversion *conversion)
{
	for (size_t stream = 0;
	     conversion->pending_calls && stream < conversion->log->streams.count; stream++)
		forget(&conversion->pending_calls[stream].record);
	free(conversion->pending_calls);
}
