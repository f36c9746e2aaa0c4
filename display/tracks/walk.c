#include "display/tracks/walk.h"

#include "base/progress.h"
#include "model/scan.h"

enum {
	/* With more subtracks than this, only one of the others is tried, in turn. So a million
	 * ranges that are open at once cost no more each than a few. */
	SUBTRACKS_ALWAYS_TRIED = 32,
};

/* The events that are open, outermost first. */
typedef VECTOR(struct walked_event) subtrack;

struct walk {
	const struct tracks *tracks;
	const struct track *track;
	struct walker walker;
	int result;
	VECTOR(subtrack) subtracks;
	size_t turn;
};

bool excerpt_has(const struct excerpt *excerpt, int64_t start, int64_t end)
{
	return start <= excerpt->to && end >= excerpt->from;
}

static int64_t reach(const struct walk *walk, const struct walked_event *event)
{
	return event->has_ended || !walk->walker.keeps_open ? event->end : INT64_MAX;
}

static int leave_until(const struct walk *walk, subtrack *open, int64_t time)
{
	while (open->count && reach(walk, &open->items[open->count - 1]) <= time) {
		open->count--;
		if (walk->walker.leave &&
		    walk->walker.leave(walk->walker.context, &open->items[open->count]) < 0)
			return -1;
	}
	return 0;
}

/* Returns 1 if the event nests in this subtrack, and was entered there. */
static int try_subtrack(struct walk *walk, size_t index, struct walked_event *event)
{
	subtrack *open = &walk->subtracks.items[index];

	if (leave_until(walk, open, event->start) < 0)
		return -1;
	if (open->count && reach(walk, &open->items[open->count - 1]) < reach(walk, event))
		return 0;
	event->subtrack = (int)index;
	event->depth = (int)open->count;
	*vector_push(open) = *event;
	return walk->walker.enter(walk->walker.context, event) < 0 ? -1 : 1;
}

static int place(struct walk *walk, struct walked_event *event)
{
	size_t count = walk->subtracks.count;
	int result = 0;

	for (size_t index = 0; !result && index < count && index < SUBTRACKS_ALWAYS_TRIED; index++)
		result = try_subtrack(walk, index, event);
	if (!result && count > SUBTRACKS_ALWAYS_TRIED) {
		walk->turn = (walk->turn + 1) % (count - SUBTRACKS_ALWAYS_TRIED);
		result = try_subtrack(walk, SUBTRACKS_ALWAYS_TRIED + walk->turn, event);
	}
	if (!result) {
		*vector_push(&walk->subtracks) = (subtrack){0};
		result = try_subtrack(walk, count, event);
	}
	return result;
}

static int scan_track(struct walk *walk, row_visitor *visit)
{
	const struct track *track = walk->track;
	sqlite3_stmt *const *scans = walk->tracks->scans;

	if (track->kind == TRACK_STREAM) {
		sqlite3_bind_int64(scans[SCAN_STREAM], 1, track->process->id);
		sqlite3_bind_int64(scans[SCAN_STREAM], 2, track->device);
		sqlite3_bind_int64(scans[SCAN_STREAM], 3, track->stream);
		return scan_run(scans[SCAN_STREAM], visit, walk);
	}

	sqlite3_stmt *scan = scans[track->is_sorted ? SCAN_THREAD : SCAN_UNSORTED_THREAD];

	sqlite3_bind_int64(scan, 1, track->thread->id);
	sqlite3_bind_int(scan, 2, track->kind);
	return scan_run(scan, visit, walk);
}

static void take_event(void *state, const int64_t *values)
{
	struct walk *walk = state;
	const struct track *track = walk->track;
	const struct model *model = &walk->tracks->model;
	uint32_t name = names_index(model->names, values[1]);
	struct walked_event event = {.event_id = values[0],
				     .name_id = model->names->shown[name],
				     .role = model->names->roles[name],
				     .start = values[2],
				     .end = values[2] + most(0, values[3]),
				     .count = most(1, values[4]),
				     .has_ended = values[3] != RECORD_NULL};

	if (walk->result < 0 || track_kind_for(event.role) != track->kind ||
	    event.start == RECORD_NULL)
		return;
	if (!event.has_ended)
		event.end =
			model_event_end(model, event.event_id,
					track_thread_index(walk->tracks, track), name, event.start);
	progress_advance(1);
	if (excerpt_has(&walk->tracks->excerpt, event.start, event.end))
		walk->result = place(walk, &event);
}

int track_walk(const struct tracks *tracks, const struct track *track, struct walker walker)
{
	struct walk walk = {.tracks = tracks, .track = track, .walker = walker};
	int result = scan_track(&walk, take_event) ?: walk.result;

	vector_for_each(open, &walk.subtracks) {
		if (result >= 0)
			result = leave_until(&walk, open, INT64_MAX);
		free(open->items);
	}
	free(walk.subtracks.items);
	return result < 0 ? -1 : 0;
}
