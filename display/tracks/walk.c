#include "display/tracks/walk.h"

#include "base/progress.h"

enum {
	/* With more subtracks than this, only one of the others is tried, in turn. So a million
	 * ranges that are open at once cost no more each than a few. */
	SUBTRACKS_ALWAYS_TRIED = 32,
};

/* The events that are open, outermost first. */
typedef VECTOR(struct walked_event) subtrack;

struct walk {
	struct walker walker;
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

static sqlite3_stmt *prepare_events(const struct tracks *tracks, const struct track *track)
{
	static const char outer_first[] = "start, duration IS NOT NULL, duration DESC, event_id";

	if (track->kind == TRACK_STREAM)
		return database_prepare(
			tracks->db,
			"SELECT event_id, name_id, start, duration, 1 FROM track_gpu_work "
			"WHERE process_id = %lld AND device = %lld AND stream = %lld ORDER BY %s",
			(long long)track->process->id, (long long)track->device,
			(long long)track->stream, outer_first);
	return database_prepare(
		tracks->db,
		"SELECT event_id, name_id, start, duration, count FROM track_id_ranges r"
		" CROSS JOIN raw_events e ON event_id BETWEEN first AND last AND +e.thread_id = %lld "
		"WHERE r.thread_id = %lld AND r.kind = %d ORDER BY %s",
		(long long)track->thread->id, (long long)track->thread->id, track->kind,
		track->is_sorted ? "first, event_id" : outer_first);
}

static struct walked_event read_event(const struct model *model, const struct track *track,
				      sqlite3_stmt *row)
{
	sqlite3_value *duration = sqlite3_column_value(row, 3);
	uint32_t name = names_index(model->names, sqlite3_column_int64(row, 1));
	struct walked_event event = {.event_id = sqlite3_column_int64(row, 0),
				     .name_id = model->names->shown[name],
				     .role = model->names->roles[name],
				     .start = sqlite3_column_int64(row, 2),
				     .count = sqlite3_column_int64(row, 4),
				     .has_ended = sqlite3_value_type(duration) != SQLITE_NULL};
	uint32_t thread = track->thread ? (uint32_t)(track->thread - model->threads.items)
					: track->process->first_thread;

	event.end = event.has_ended
			    ? event.start + most(0, sqlite3_value_int64(duration))
			    : model_event_end(model, event.event_id, thread, name, event.start);
	return event;
}

int track_walk(const struct tracks *tracks, const struct track *track, struct walker walker)
{
	AUTO_FINALIZE sqlite3_stmt *row = prepare_events(tracks, track);
	struct walk walk = {.walker = walker};
	int result;

	while ((result = database_step(row)) > 0) {
		struct walked_event event = read_event(&tracks->model, track, row);

		if (track_kind_for(event.role) != track->kind)
			continue;
		progress_advance(1);
		if (event.start > tracks->excerpt.to)
			break;
		if (excerpt_has(&tracks->excerpt, event.start, event.end) &&
		    (result = place(&walk, &event)) < 0)
			break;
	}
	vector_for_each(open, &walk.subtracks) {
		if (result >= 0)
			result = leave_until(&walk, open, INT64_MAX);
		free(open->items);
	}
	free(walk.subtracks.items);
	return result < 0 ? -1 : 0;
}
