#include "analysis/predict/work_samples.h"

#include <string.h>

#include "model/frames.h"

struct loading {
	struct work_samples *samples;
	struct map lanes; /* by process_id and tid */
	struct frames stacks;
	struct map frames; /* by stack_id */
	struct map functions;
	bool is_blocked;
	int64_t look_ns; /* the shortest period of a blocked sample */
	size_t next;
	size_t count;
};

/* Until the samples are sifted, `slot` holds the report's stack_id. */
static void load_sample(void *state, const int64_t *values)
{
	struct loading *loading = state;
	struct work_samples *samples = loading->samples;
	const int64_t *lane = map_find(&loading->lanes, values, 2 * sizeof(*values));

	*(loading->is_blocked ? &samples->has_blocked : &samples->has_running) = true;
	if (values[3] <= 0)
		return;
	if (loading->is_blocked)
		loading->look_ns = least(loading->look_ns, values[3]);
	if (lane && !loading->is_blocked)
		samples->of_lane[*lane].all_running_ns += values[3];
	if (lane)
		*vector_push(&samples->list) =
			(struct work_sample){.time = values[2],
					     .ns = values[3],
					     .slot = (size_t)values[4],
					     .lane = (uint32_t)*lane,
					     .is_blocked = loading->is_blocked};
}

static void load_core_wait(void *state, const int64_t *values)
{
	const struct loading *loading = state;
	const int64_t *lane = map_find(&loading->lanes, values, 2 * sizeof(*values));

	if (lane)
		loading->samples->of_lane[*lane].all_queued_ns += most(0, values[2]);
}

static uint32_t function_number(struct loading *loading, const char *name)
{
	text_list *functions = &loading->samples->functions;
	int64_t *number = map_at(&loading->functions, name, strlen(name));

	if (!*number) {
		*number = (int64_t)functions->count;
		text_list_add(functions, copy_text(name));
	}
	return (uint32_t)*number;
}

static uint32_t frame_number(struct loading *loading, int64_t stack)
{
	struct work_samples *samples = loading->samples;
	const struct stack_frame *frame = frames_find(&loading->stacks, stack);
	VECTOR(const struct stack_frame *) unknown = {0};
	const int64_t *known = NULL;

	for (; frame && !(known = map_find(&loading->frames, &frame->stack_id, sizeof(stack)));
	     frame = frame->caller)
		*vector_push(&unknown) = frame;

	uint32_t number = known ? (uint32_t)*known : 0;

	while (unknown.count) {
		frame = unknown.items[--unknown.count];
		*vector_push(&samples->frames) =
			(struct sampled_frame){number, function_number(loading, frame->function)};
		number = (uint32_t)samples->frames.count - 1;
		*map_at(&loading->frames, &frame->stack_id, sizeof(stack)) = number;
	}
	free(unknown.items);
	return number;
}

static void sift_stretch(void *state, uint32_t lane, const struct stretch *stretch)
{
	struct loading *loading = state;
	struct work_samples *samples = loading->samples;
	struct lane_samples *own = &samples->of_lane[lane];

	own->work_ns += span_ns(stretch->work);
	for (; loading->next < loading->count; loading->next++) {
		struct work_sample sample = samples->list.items[loading->next];

		if (sample.lane > lane || (sample.lane == lane && sample.time >= stretch->work.end))
			break;
		if (sample.lane < lane || sample.time < stretch->work.start)
			continue;
		sample.stack = frame_number(loading, (int64_t)sample.slot);
		sample.slot = stretch->slot;
		sample.looks = sample.is_blocked ? (float)sample.ns / (float)loading->look_ns : 1;
		*(sample.is_blocked ? &own->blocked_ns : &own->running_ns) += sample.ns;
		samples->list.items[samples->list.count++] = sample;
	}
}

static int by_lane_and_time(const void *left, const void *right)
{
	const struct work_sample *one = left;
	const struct work_sample *other = right;

	return order_of(one->lane, other->lane) ?: order_of(one->time, other->time);
}

static void sift(struct loading *loading, const struct lanes *lanes)
{
	struct work_samples *samples = loading->samples;

	loading->count = samples->list.count;
	if (loading->count)
		qsort(samples->list.items, loading->count, sizeof(*samples->list.items),
		      by_lane_and_time);
	samples->list.count = 0;
	for (uint32_t lane = 1; lane < lanes->list.count; lane++) {
		if (lanes->list.items[lane].launch && loading->count)
			lanes_visit(lanes, lane, sift_stretch, loading);
		samples->of_lane[lane + 1].first = samples->list.count;
	}
}

int work_samples_load(struct work_samples *samples, const struct lanes *lanes)
{
	static const char columns[] = "process_id, tid, time, period_ns, stack_id";
	sqlite3 *db = lanes->model->db;
	struct loading loading = {.samples = samples, .stacks.db = db, .look_ns = INT64_MAX};

	*samples = (struct work_samples){
		.of_lane = allocate(lanes->list.count + 1, sizeof(*samples->of_lane))};
	*vector_push(&samples->frames) = (struct sampled_frame){0};
	text_list_add(&samples->functions, copy_text(""));
	vector_for_each(lane, &lanes->list) {
		int64_t key[] = {lane->thread.process_id, lane->thread.tid};

		if (lane->launch)
			*map_at(&loading.lanes, key, sizeof(key)) = lane - lanes->list.items;
	}

	int result = scan_rows(db, columns, "samples", load_sample, &loading);

	loading.is_blocked = true;
	if (result == 0)
		result = scan_rows(db, columns, "blocked_samples", load_sample, &loading);
	if (result == 0)
		result = scan_rows(db, "process_id, pid, waited_ns", "core_waits", load_core_wait,
				   &loading);
	if (result == 0)
		sift(&loading, lanes);
	frames_free(&loading.stacks);
	map_clear(&loading.lanes);
	map_clear(&loading.frames);
	map_clear(&loading.functions);
	return result;
}

void work_samples_free(struct work_samples *samples)
{
	free(samples->list.items);
	free(samples->of_lane);
	free(samples->frames.items);
	text_list_free(&samples->functions);
}
