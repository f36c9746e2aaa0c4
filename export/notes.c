#include "export/notes.h"

#include "base/failure.h"
#include "base/progress.h"
#include "base/rank_list.h"
#include "common/record.h"
#include "model/device_work.h"
#include "model/messages.h"

const char *const argument_names[ARGUMENT_COUNT] = {
	"event_id",	"calls",       "bytes",		"send_to", "send_tag", "send_bytes",
	"receive_from", "receive_tag", "receive_bytes", "device",  "stream",   "correlation",
};

int notes_begin(struct notes *notes)
{
	sqlite3 *db = notes->tracks->db;

	if (arrows_build(notes->tracks, "temp") < 0)
		return -1;
	notes->event =
		database_prepare(db, "SELECT rank, start, end FROM events WHERE event_id = ?");
	notes->name = database_prepare(db, "SELECT name, source, kind, coalesce(symbol, name) "
					   "FROM names WHERE name_id = ?");
	progress_step("exporting", notes->tracks->events);
	return notes->event && notes->name ? 0 : -1;
}

static int add_flow(struct notes *notes, struct arrow arrow, int64_t other_event)
{
	const struct excerpt *excerpt = &notes->tracks->excerpt;

	if (other_event == RECORD_NULL)
		return 0;
	if (!excerpt_is_whole(excerpt)) {
		int result = database_look_up(notes->event, other_event);
		int64_t end = result > 0 ? database_nullable(notes->event, 2) : 0;

		if (result <= 0 ||
		    !rank_list_has(excerpt->ranks, sqlite3_column_int64(notes->event, 0)) ||
		    !excerpt_has(excerpt, sqlite3_column_int64(notes->event, 1),
				 end == RECORD_NULL ? INT64_MAX : end))
			return result < 0 ? -1 : 0;
	}
	*vector_push(&notes->flows) = (struct flow){arrow.end, arrow_id(arrow)};
	return 0;
}

static int add_message(struct notes *notes, struct arrow arrow, int *messages)
{
	bool is_send = arrow.end == ARROW_SEND;
	int64_t *arguments = &notes->arguments[is_send ? ARGUMENT_SEND_TO : ARGUMENT_RECEIVE_FROM];
	int64_t *bytes = &arguments[ARGUMENT_SEND_BYTES - ARGUMENT_SEND_TO];
	struct message message;

	if (message_read(notes->tracks->db, &notes->message, arrow.number, &message) < 0)
		return -1;
	if (messages[is_send]++)
		message.dst_rank = message.src_rank = message.tag = RECORD_NULL;
	arguments[0] = is_send ? message.dst_rank : message.src_rank;
	arguments[ARGUMENT_SEND_TAG - ARGUMENT_SEND_TO] = message.tag;
	if (message.bytes != RECORD_NULL)
		*bytes = message.bytes + (*bytes == RECORD_NULL ? 0 : *bytes);
	return add_flow(notes, arrow, is_send ? message.recv_event : message.send_event);
}

int notes_read(struct notes *notes, const struct track *track, const struct walked_event *event)
{
	struct device_work work = {RECORD_NULL, RECORD_NULL};
	int messages[2] = {0};
	int result = arrows_of(&notes->arrows, notes->tracks->db, event->event_id);

	notes->flows.count = 0;
	for (int index = 0; index < ARGUMENT_COUNT; index++)
		notes->arguments[index] = RECORD_NULL;
	notes->arguments[ARGUMENT_EVENT_ID] = event->event_id;
	if (event->count > 1)
		notes->arguments[ARGUMENT_CALLS] = event->count;
	if (result == 0 && track->kind == TRACK_STREAM)
		result = device_work_read(notes->tracks->db, &notes->work, event->event_id, &work);
	notes->arguments[ARGUMENT_BYTES] = work.bytes;
	notes->arguments[ARGUMENT_CORRELATION] = work.launch_event;
	if (track->kind == TRACK_STREAM && track->device >= 0) {
		notes->arguments[ARGUMENT_DEVICE] = track->device;
		notes->arguments[ARGUMENT_STREAM] = track->stream;
	}
	vector_for_each(arrow, &notes->arrows.found) {
		if (result < 0)
			break;
		if (arrow->end == ARROW_LAUNCH)
			notes->arguments[ARGUMENT_CORRELATION] = event->event_id;
		if (arrow->end == ARROW_LAUNCH)
			result = add_flow(notes, *arrow, arrow->number);
		else if (arrow->end == ARROW_WORK)
			result = add_flow(notes, *arrow, work.launch_event);
		else if (arrow->end != ARROW_POST)
			result = add_message(notes, *arrow, messages);
	}
	return result < 0 ? -1 : 0;
}

int notes_name(struct notes *notes, int64_t name_id, struct event_name *name)
{
	int result = database_look_up(notes->name, name_id);

	if (result <= 0)
		return result < 0 ? -1 : fail("the report is damaged: an event has no name");
	*name = (struct event_name){database_text(notes->name, 0), database_text(notes->name, 1),
				    database_text(notes->name, 2), database_text(notes->name, 3)};
	return 0;
}

char *notes_process_name(const struct tracks *tracks, const struct process *process)
{
	const struct rank *rank = &tracks->model.ranks.items[process->rank];
	bool has_steps =
		tracks->ranks.items[0]->step != tracks->ranks.items[tracks->ranks.count - 1]->step;
	AUTO_FREE char *step = format_text("step %lld, ", (long long)rank->step);

	return format_text("%srank %lld: %s (%s, pid %lld)", has_steps ? step : "",
			   (long long)rank->number, process->program, process->host,
			   (long long)process->pid);
}

void notes_free(struct notes *notes)
{
	arrow_reader_free(&notes->arrows);
	sqlite3_finalize(notes->message);
	sqlite3_finalize(notes->work);
	sqlite3_finalize(notes->event);
	sqlite3_finalize(notes->name);
	free(notes->flows.items);
}
