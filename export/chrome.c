/* Chrome's trace events, as JSON with an event on each line. Times are microseconds. */
#include "base/words.h"
#include "common/record.h"
#include "display/tracks/counters.h"
#include "export/formats.h"
#include "export/notes.h"

enum {
	REMEMBERED_NAMES = 4096,
};

struct chrome {
	struct notes notes;
	FILE *out;
	const struct track *track;
	int64_t last_tid;
	VECTOR(int64_t) subtrack_tids;
	bool has_events;
	struct {
		int64_t name_id;
		char *members; /* "name" and "cat" */
	} names[REMEMBERED_NAMES];
};

static void put_microseconds(FILE *out, const char *key, int64_t ns)
{
	fprintf(out, ",\"%s\":%lld.%03d", key, (long long)(ns / 1000), (int)(ns % 1000));
}

/* Pids and tids repeat across hosts, so processes and subtracks get numbers of their own. */
static void begin_event(struct chrome *chrome, char phase, int64_t tid, int64_t time)
{
	fprintf(chrome->out, "%s\n{\"ph\":\"%c\",\"pid\":%lld,\"tid\":%lld",
		chrome->has_events ? "," : "", phase, (long long)chrome->track->process->id,
		(long long)tid);
	put_microseconds(chrome->out, "ts", time - chrome->notes.tracks->start);
	chrome->has_events = true;
}

static void put_metadata(struct chrome *chrome, int64_t tid, const char *key, const char *name)
{
	AUTO_FREE char *quoted = words_json(name);

	begin_event(chrome, 'M', tid, chrome->notes.tracks->start);
	fprintf(chrome->out, ",\"name\":\"%s\",\"args\":{\"name\":%s}}", key, quoted);
}

static const char *name_members(struct chrome *chrome, int64_t name_id)
{
	__auto_type known = &chrome->names[(uint64_t)name_id % REMEMBERED_NAMES];
	struct event_name name;

	if (known->members && known->name_id == name_id)
		return known->members;
	if (notes_name(&chrome->notes, name_id, &name) < 0)
		return NULL;

	AUTO_FREE char *quoted = words_json(name.name);
	AUTO_FREE char *source = words_json(name.source);

	free(known->members);
	known->name_id = name_id;
	return known->members = format_text(",\"name\":%s,\"cat\":%s", quoted, source);
}

/* A flow's end belongs to the slice that is open at its time. A message arrives just before the
 * receive ends. */
static void put_flow(struct chrome *chrome, const struct walked_event *event, struct flow flow)
{
	bool is_start = flow.end == ARROW_SEND || flow.end == ARROW_LAUNCH;
	bool is_message = flow.end == ARROW_SEND || flow.end == ARROW_RECEIVE;
	bool is_at_end = flow.end == ARROW_RECEIVE && event->end > event->start;

	begin_event(chrome, is_start ? 's' : 'f', chrome->subtrack_tids.items[event->subtrack],
		    is_at_end ? event->end - 1 : event->start);
	fprintf(chrome->out, ",\"name\":\"%s\",\"cat\":\"flow\",\"id\":%lld%s}",
		is_message ? "message" : "launch", (long long)flow.id,
		is_start ? "" : ",\"bp\":\"e\"");
}

static int enter(void *context, const struct walked_event *event)
{
	struct chrome *chrome = context;
	const char *members = name_members(chrome, event->name_id);

	if (!members || notes_read(&chrome->notes, chrome->track, event) < 0)
		return -1;
	if ((size_t)event->subtrack == chrome->subtrack_tids.count) {
		*vector_push(&chrome->subtrack_tids) = ++chrome->last_tid;
		put_metadata(chrome, chrome->last_tid, "thread_name", chrome->track->name);
	}
	begin_event(chrome, event->has_ended ? 'X' : 'B',
		    chrome->subtrack_tids.items[event->subtrack], event->start);
	if (event->has_ended)
		put_microseconds(chrome->out, "dur", event->end - event->start);
	fputs(members, chrome->out);
	for (int index = 0; index < ARGUMENT_COUNT; index++)
		if (chrome->notes.arguments[index] != RECORD_NULL)
			fprintf(chrome->out, "%s\"%s\":%lld", index ? "," : ",\"args\":{",
				argument_names[index], (long long)chrome->notes.arguments[index]);
	fputs("}}", chrome->out);
	vector_for_each(flow, &chrome->notes.flows)
		put_flow(chrome, event, *flow);
	return ferror(chrome->out) ? -1 : 0;
}

static int write_value(void *context, int64_t time, double value)
{
	struct chrome *chrome = context;
	AUTO_FREE char *name = words_json(chrome->track->name);

	begin_event(chrome, 'C', 0, time);
	fprintf(chrome->out, ",\"name\":%s,\"args\":{\"%s\":%.15g}}", name, chrome->track->unit,
		value);
	return ferror(chrome->out) ? -1 : 0;
}

static int write_track(struct chrome *chrome, const struct track *track)
{
	const struct tracks *tracks = chrome->notes.tracks;

	chrome->track = track;
	chrome->subtrack_tids.count = 0;
	if (track_is_first_of_process(tracks, track)) {
		AUTO_FREE char *name = notes_process_name(tracks, track->process);

		put_metadata(chrome, 0, "process_name", name);
	}
	if (track->kind == TRACK_COUNTER)
		return counter_walk(tracks, track, write_value, chrome);
	return track_walk(tracks, track, (struct walker){enter, NULL, chrome, .keeps_open = true});
}

int chrome_write(const struct tracks *tracks, FILE *out)
{
	AUTO_FREE struct chrome *chrome = allocate(1, sizeof(*chrome));

	chrome->notes.tracks = tracks;
	chrome->out = out;
	/* A tid that equals a pid would be taken for that process's main thread. */
	vector_for_each(process, &tracks->model.processes)
		if (process->id > chrome->last_tid)
			chrome->last_tid = process->id;

	int result = notes_begin(&chrome->notes);

	fputs("{\"displayTimeUnit\":\"ns\",", out);
	/* Holistic Trace Analysis takes a file for a rank, and needs the blank before the number.
	 */
	if (tracks->ranks.count == 1)
		fprintf(out, "\"distributedInfo\":{\"rank\": %lld},",
			(long long)tracks->ranks.items[0]->number);
	fputs("\"traceEvents\":[", out);
	vector_for_each(track, &tracks->list)
		if (result == 0)
			result = write_track(chrome, track);
	fputs("\n]}\n", out);
	for (size_t index = 0; index < REMEMBERED_NAMES; index++)
		free(chrome->names[index].members);
	free(chrome->subtrack_tids.items);
	notes_free(&chrome->notes);
	return result;
}
