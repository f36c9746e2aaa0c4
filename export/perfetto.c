/* Perfetto's own format: TrackEvent packets on one sequence, with interned names. The numbers are
 * those of Perfetto's protos/perfetto/trace. */
#include "base/map.h"
#include "common/record.h"
#include "display/tracks/counters.h"
#include "export/formats.h"
#include "export/notes.h"
#include "export/protobuf.h"

enum {
	TRACE_PACKET = 1,

	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK_DESCRIPTOR = 60,
	SEQUENCE_STATE_CLEARED = 1,
	SEQUENCE_NEEDS_STATE = 2,

	INTERNED_CATEGORIES = 1,
	INTERNED_EVENT_NAMES = 2,
	INTERNED_ANNOTATION_NAMES = 3,
	INTERNED_ID = 1,
	INTERNED_TEXT = 2,

	DESCRIPTOR_UUID = 1,
	DESCRIPTOR_NAME = 2,
	DESCRIPTOR_PROCESS = 3,
	DESCRIPTOR_PARENT_UUID = 5,
	DESCRIPTOR_COUNTER = 8,
	PROCESS_PID = 1,
	PROCESS_NAME = 6,
	COUNTER_UNIT_NAME = 6,

	EVENT_CATEGORY_ID = 3,
	EVENT_ANNOTATION = 4,
	EVENT_TYPE = 9,
	EVENT_NAME_ID = 10,
	EVENT_TRACK_UUID = 11,
	EVENT_DOUBLE_VALUE = 44,
	EVENT_FLOW_ID = 47,
	ANNOTATION_NAME_ID = 1,
	ANNOTATION_INTEGER = 4,
};

enum event_type {
	SLICE_BEGIN = 1,
	SLICE_END = 2,
	INSTANT = 3,
	COUNTER = 4,
};

enum {
	FLUSH_BYTES = 256 * 1024,
};

struct perfetto {
	struct notes notes;
	FILE *out;
	const struct track *track;
	int64_t last_uuid;
	int64_t process_uuid;
	VECTOR(int64_t) subtrack_uuids;
	struct map categories;
	VECTOR(int) name_categories; /* by name_id; 0 until the name is interned */
	/* The flows that end with an open event, for each subtrack: their ids, then their number.
	 */
	VECTOR(VECTOR(int64_t)) arrivals;
	/* Messages under way, outermost first. */
	byte_list trace;
	byte_list packet;
	byte_list part;
	byte_list detail;
};

static int flush(struct perfetto *perfetto)
{
	fwrite(perfetto->trace.items, 1, perfetto->trace.count, perfetto->out);
	perfetto->trace.count = 0;
	return ferror(perfetto->out) ? -1 : 0;
}

static int end_packet(struct perfetto *perfetto, int part_field, int sequence_flags)
{
	proto_nest(&perfetto->packet, part_field, &perfetto->part);
	proto_integer(&perfetto->packet, PACKET_SEQUENCE_ID, 1);
	proto_integer(&perfetto->packet, PACKET_SEQUENCE_FLAGS, sequence_flags);
	proto_nest(&perfetto->trace, TRACE_PACKET, &perfetto->packet);
	return perfetto->trace.count < FLUSH_BYTES ? 0 : flush(perfetto);
}

static void intern(struct perfetto *perfetto, int field, int64_t id, const char *text)
{
	proto_integer(&perfetto->detail, INTERNED_ID, id);
	proto_text(&perfetto->detail, INTERNED_TEXT, text);
	proto_nest(&perfetto->part, field, &perfetto->detail);
}

/* Returns the name's category, or -1. */
static int intern_name(struct perfetto *perfetto, int64_t name_id)
{
	struct event_name name;

	if ((uint64_t)name_id < perfetto->name_categories.capacity &&
	    perfetto->name_categories.items[name_id])
		return perfetto->name_categories.items[name_id];
	if (notes_name(&perfetto->notes, name_id, &name) < 0)
		return -1;

	int64_t *category = map_at(&perfetto->categories, name.source, strlen(name.source));

	if (!*category) {
		*category = (int64_t)perfetto->categories.count;
		intern(perfetto, INTERNED_CATEGORIES, *category, name.source);
	}
	intern(perfetto, INTERNED_EVENT_NAMES, name_id, name.name);
	vector_reserve(&perfetto->name_categories, (size_t)name_id + 1);
	perfetto->name_categories.items[name_id] = (int)*category;
	return end_packet(perfetto, PACKET_INTERNED_DATA, SEQUENCE_NEEDS_STATE) < 0
		       ? -1
		       : (int)*category;
}

/* Pids repeat across hosts, and Perfetto would take such processes for one. */
static int describe_process(struct perfetto *perfetto, const struct process *process)
{
	const struct tracks *tracks = perfetto->notes.tracks;
	AUTO_FREE char *name = notes_process_name(tracks, process);

	perfetto->process_uuid = ++perfetto->last_uuid;
	proto_integer(&perfetto->detail, PROCESS_PID, process->id);
	proto_text(&perfetto->detail, PROCESS_NAME, name);
	proto_integer(&perfetto->part, DESCRIPTOR_UUID, perfetto->process_uuid);
	proto_nest(&perfetto->part, DESCRIPTOR_PROCESS, &perfetto->detail);
	return end_packet(perfetto, PACKET_TRACK_DESCRIPTOR, 0);
}

/* Subtracks have the name of their track, so that Perfetto shows them as one. */
static int describe_subtrack(struct perfetto *perfetto)
{
	const struct track *track = perfetto->track;

	*vector_push(&perfetto->subtrack_uuids) = ++perfetto->last_uuid;
	proto_integer(&perfetto->part, DESCRIPTOR_UUID, perfetto->last_uuid);
	proto_integer(&perfetto->part, DESCRIPTOR_PARENT_UUID, perfetto->process_uuid);
	proto_text(&perfetto->part, DESCRIPTOR_NAME, track->name);
	if (track->kind == TRACK_COUNTER) {
		proto_text(&perfetto->detail, COUNTER_UNIT_NAME, track->unit);
		proto_nest(&perfetto->part, DESCRIPTOR_COUNTER, &perfetto->detail);
	}
	return end_packet(perfetto, PACKET_TRACK_DESCRIPTOR, 0);
}

static int end_event(struct perfetto *perfetto, enum event_type type, int subtrack, int64_t time)
{
	proto_integer(&perfetto->part, EVENT_TYPE, type);
	proto_integer(&perfetto->part, EVENT_TRACK_UUID, perfetto->subtrack_uuids.items[subtrack]);
	proto_integer(&perfetto->packet, PACKET_TIMESTAMP, time - perfetto->notes.tracks->start);
	return end_packet(perfetto, PACKET_TRACK_EVENT, SEQUENCE_NEEDS_STATE);
}

static bool has_end_packet(const struct walked_event *event)
{
	return event->has_ended && event->end > event->start;
}

/* Perfetto joins a flow's events in the order of their times, and a receive may well begin before
 * its send. So a message arrives with the end of the receive. */
static void add_flows(struct perfetto *perfetto, const struct walked_event *event)
{
	int64_t arrivals = 0;

	vector_reserve(&perfetto->arrivals, (size_t)event->subtrack + 1);
	vector_for_each(flow, &perfetto->notes.flows) {
		if (flow->end == ARROW_RECEIVE && has_end_packet(event)) {
			*vector_push(&perfetto->arrivals.items[event->subtrack]) = flow->id;
			arrivals++;
		} else {
			proto_fixed(&perfetto->part, EVENT_FLOW_ID, &flow->id);
		}
	}
	if (has_end_packet(event))
		*vector_push(&perfetto->arrivals.items[event->subtrack]) = arrivals;
}

static int enter(void *context, const struct walked_event *event)
{
	struct perfetto *perfetto = context;
	int category = intern_name(perfetto, event->name_id);

	if (category < 0 || notes_read(&perfetto->notes, perfetto->track, event) < 0 ||
	    ((size_t)event->subtrack == perfetto->subtrack_uuids.count &&
	     describe_subtrack(perfetto) < 0))
		return -1;
	proto_integer(&perfetto->part, EVENT_CATEGORY_ID, category);
	proto_integer(&perfetto->part, EVENT_NAME_ID, event->name_id);
	for (int index = 0; index < ARGUMENT_COUNT; index++) {
		if (perfetto->notes.arguments[index] == RECORD_NULL)
			continue;
		proto_integer(&perfetto->detail, ANNOTATION_NAME_ID, index + 1);
		proto_integer(&perfetto->detail, ANNOTATION_INTEGER,
			      perfetto->notes.arguments[index]);
		proto_nest(&perfetto->part, EVENT_ANNOTATION, &perfetto->detail);
	}
	add_flows(perfetto, event);
	return end_event(perfetto,
			 event->has_ended && event->end == event->start ? INSTANT : SLICE_BEGIN,
			 event->subtrack, event->start);
}

/* An event without an end gets none, and Perfetto shows that it did not end. */
static int leave(void *context, const struct walked_event *event)
{
	struct perfetto *perfetto = context;
	__auto_type arrivals = &perfetto->arrivals.items[event->subtrack];

	if (!has_end_packet(event))
		return 0;
	for (int64_t left = arrivals->items[--arrivals->count]; left > 0; left--)
		proto_fixed(&perfetto->part, EVENT_FLOW_ID, &arrivals->items[--arrivals->count]);
	return end_event(perfetto, SLICE_END, event->subtrack, event->end);
}

static int write_value(void *context, int64_t time, double value)
{
	struct perfetto *perfetto = context;

	if (!perfetto->subtrack_uuids.count && describe_subtrack(perfetto) < 0)
		return -1;
	proto_fixed(&perfetto->part, EVENT_DOUBLE_VALUE, &value);
	return end_event(perfetto, COUNTER, 0, time);
}

static int write_tracks(struct perfetto *perfetto)
{
	const struct tracks *tracks = perfetto->notes.tracks;

	for (int index = 0; index < ARGUMENT_COUNT; index++)
		intern(perfetto, INTERNED_ANNOTATION_NAMES, index + 1, argument_names[index]);

	int result = end_packet(perfetto, PACKET_INTERNED_DATA, SEQUENCE_STATE_CLEARED);

	vector_for_each(track, &tracks->list) {
		if (result < 0 || (track_is_first_of_process(tracks, track) &&
				   describe_process(perfetto, track->process) < 0))
			return -1;
		perfetto->track = track;
		perfetto->subtrack_uuids.count = 0;
		result = track->kind == TRACK_COUNTER
				 ? counter_walk(tracks, track, write_value, perfetto)
				 : track_walk(tracks, track,
					      (struct walker){enter, leave, perfetto,
							      .keeps_open = true});
	}
	return result < 0 ? -1 : flush(perfetto);
}

int perfetto_write(const struct tracks *tracks, FILE *out)
{
	struct perfetto perfetto = {.notes.tracks = tracks, .out = out};
	int result = notes_begin(&perfetto.notes) < 0 ? -1 : write_tracks(&perfetto);

	for (size_t subtrack = 0; subtrack < perfetto.arrivals.capacity; subtrack++)
		free(perfetto.arrivals.items[subtrack].items);
	free(perfetto.arrivals.items);
	free(perfetto.subtrack_uuids.items);
	free(perfetto.name_categories.items);
	free(perfetto.trace.items);
	free(perfetto.packet.items);
	free(perfetto.part.items);
	free(perfetto.detail.items);
	map_clear(&perfetto.categories);
	notes_free(&perfetto.notes);
	return result;
}
