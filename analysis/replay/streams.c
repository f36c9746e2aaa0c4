#include "analysis/replay/streams.h"

#include "base/map.h"

enum {
	/* A gap up to this long is the usual cost of starting work. */
	SHORT_GAP_NS = 30 * 1000,
	/* With so much work not yet done, a launch may have to wait for room. */
	FULL_QUEUE = 256,
	/* How far back a wait's work is sought. */
	LOOK_BACK = 1024,
};

struct mean {
	int64_t sum_ns;
	int64_t count;
};

static int64_t mean_ns(struct mean mean)
{
	return mean.sum_ns / most(1, mean.count);
}

static bool is_short(int64_t gap_ns)
{
	return gap_ns >= 0 && gap_ns <= SHORT_GAP_NS;
}

static uint32_t process_of(const struct model *model, uint32_t work)
{
	return model->threads.items[work_event(model, work)->thread].process;
}

/* The process's work that ended last by `time`; or 0. */
static uint32_t latest_work(const struct streams *streams, uint32_t process, int64_t time)
{
	const struct model *model = streams->model;
	uint32_t first = streams->first_work[process];
	uint32_t count = (uint32_t)COUNT_LEADING(
		index, first ? model->gpu_work.count + 1 - first : 0,
		process_of(model, first + (uint32_t)index) == process &&
			work_event(model, first + (uint32_t)index)->end <= time);

	return count ? first + count - 1 : 0;
}

/* Sets both delays as they were, and returns whether it was the queue that held the work. */
static bool find_followed(struct streams *streams, uint32_t work, struct map *stream_ends)
{
	const struct model *model = streams->model;
	const struct gpu_work *own = &model->gpu_work.items[work - 1];
	const struct event *launch = &model->events[own->launch];
	struct queued_work *queued = &streams->queue[work];
	int64_t stream[] = {process_of(model, work), own->device, own->stream};
	int64_t *stream_end = map_at(stream_ends, stream, sizeof(stream));
	int64_t start = work_event(model, work)->start;
	int64_t launched =
		own->launch ? least(launch->end, launch->start + SHORT_GAP_NS) : INT64_MIN;
	uint32_t other = latest_work(streams, process_of(model, work), start);

	queued->previous = (uint32_t)*stream_end;
	*stream_end = work;

	int64_t free = queued->previous ? work_event(model, queued->previous)->end : INT64_MIN;

	if (other && other < work && work_event(model, other)->end > most(free, launched) &&
	    start - most(most(free, launched), start - SHORT_GAP_NS - 1) > SHORT_GAP_NS) {
		queued->other = other;
		free = work_event(model, other)->end;
	}
	queued->launch_delay_ns = own->launch ? start - launch->start : start;
	queued->queue_delay_ns = free == INT64_MIN ? 0 : start - free;
	return free > launched;
}

static int64_t usual_delay_ns(int64_t own_ns, bool has_held, struct mean usual)
{
	if (has_held)
		return is_short(own_ns) ? mean_ns(usual) : own_ns;
	return least(own_ns, mean_ns(usual));
}

static void find_queue(struct streams *streams, uint16_t *steps)
{
	const struct model *model = streams->model;
	uint32_t count = (uint32_t)model->gpu_work.count;
	AUTO_FREE bool *was_queued = allocate(count + 1, sizeof(*was_queued));
	struct map stream_ends = {0};
	struct mean usual[2] = {0};

	for (uint32_t work = count; work; work--)
		streams->first_work[process_of(model, work)] = work;
	for (uint32_t work = 1; work <= count; work++) {
		const struct queued_work *queued = &streams->queue[work];
		uint32_t launch = model->gpu_work.items[work - 1].launch;
		bool is_queued = was_queued[work] = find_followed(streams, work, &stream_ends);
		int64_t delay_ns = is_queued ? queued->queue_delay_ns : queued->launch_delay_ns;

		if (is_short(delay_ns)) {
			usual[is_queued].sum_ns += delay_ns;
			usual[is_queued].count++;
		}
		if (launch && !steps[launch])
			steps[launch] = STEP_LAUNCH;
	}
	for (uint32_t work = 1; work <= count; work++) {
		struct queued_work *queued = &streams->queue[work];

		queued->launch_delay_ns =
			usual_delay_ns(queued->launch_delay_ns, !was_queued[work], usual[false]);
		queued->queue_delay_ns =
			usual_delay_ns(queued->queue_delay_ns, was_queued[work], usual[true]);
	}
	map_clear(&stream_ends);
}

struct search {
	struct streams *streams;
	uint16_t *steps;
	struct map named_streams; /* by call */
};

static void load_named_stream(void *state, const int64_t *values)
{
	struct search *search = state;
	uint32_t call = model_event(search->streams->model, values[0]);

	*map_at(&search->named_streams, &call, sizeof(call)) = values[1];
}

static uint32_t latest_in_stream(const struct streams *streams, uint32_t work, int64_t stream)
{
	const struct model *model = streams->model;
	uint32_t first = (uint32_t)most(streams->first_work[process_of(model, work)],
					(int64_t)work - LOOK_BACK);

	for (; work >= first; work--)
		if (model->gpu_work.items[work - 1].stream == stream)
			return work;
	return 0;
}

/* `own` is the last work that the call launched. */
static struct device_wait find_awaited(const struct search *search, uint32_t call, uint32_t own)
{
	const struct streams *streams = search->streams;
	const struct model *model = streams->model;
	const struct event *event = &model->events[call];
	enum role role = model_role(model, call);
	bool may_wait = role == ROLE_DEVICE_WAIT || role == ROLE_DEVICE_POLL;

	if (!may_wait && !own)
		return (struct device_wait){0};

	uint32_t latest = latest_work(streams, model_thread(model, call)->process, event->end);
	bool ended_within = latest && work_event(model, latest)->end > event->start;

	/* A copy from pageable memory returns when all but its last part is done. */
	if (may_wait && own &&
	    event->end - work_event(model, own)->start >
		    most(SHORT_GAP_NS, work_event(model, own)->end - event->end))
		return (struct device_wait){own, false};
	if (!latest)
		return (struct device_wait){0};
	/* A copy that returned only when it, or the work before it, was done. */
	if (may_wait && own && own <= latest)
		return (struct device_wait){own, false};
	if (may_wait && own && ended_within && latest == streams->queue[own].previous &&
	    event->end - event->start > SHORT_GAP_NS)
		return (struct device_wait){latest, false};
	if (own)
		return (struct device_wait){ended_within && own > latest + FULL_QUEUE ? latest : 0,
					    false};
	if (role == ROLE_DEVICE_POLL && !ended_within)
		return (struct device_wait){0};

	const int64_t *stream = map_find(&search->named_streams, &call, sizeof(call));
	uint32_t named = stream ? latest_in_stream(streams, latest, *stream) : 0;

	/* The default stream waits for the others too. */
	if (stream && (!ended_within || (named && work_event(model, named)->end > event->start)))
		return (struct device_wait){named, false};
	return (struct device_wait){latest, true};
}

static int find_waits(struct streams *streams, uint16_t *steps)
{
	const struct model *model = streams->model;
	struct search search = {streams, steps, {0}};
	int result = scan_rows(model->db, "event_id, stream", "cuda_syncs WHERE stream IS NOT NULL",
			       load_named_stream, &search);

	for (uint32_t work = 1; work <= model->gpu_work.count; work++)
		streams->waits[model->gpu_work.items[work - 1].launch].work = work;
	for (uint32_t call = 1; call < model->event_count; call++) {
		if (model_family(model, call) != FAMILY_DEVICE_CALL || model->events[call].is_open)
			continue;
		streams->waits[call] = find_awaited(&search, call, streams->waits[call].work);
		if (streams->waits[call].work)
			steps[call] = STEP_DEVICE_WAIT;
	}
	map_clear(&search.named_streams);
	return result;
}

int streams_find(struct streams *streams, struct lanes *lanes)
{
	const struct model *model = lanes->model;

	*streams = (struct streams){.model = model};
	if (!model->gpu_work.count)
		return 0;
	streams->queue = allocate(model->gpu_work.count + 1, sizeof(*streams->queue));
	streams->first_work = allocate(model->processes.count, sizeof(*streams->first_work));
	streams->waits = spill_allocate(model->spill, model->event_count, sizeof(*streams->waits));
	find_queue(streams, lanes->steps);
	return find_waits(streams, lanes->steps);
}

void streams_free(struct streams *streams)
{
	free(streams->queue);
	free(streams->first_work);
	if (streams->waits)
		spill_free(streams->model->spill, streams->waits);
}
