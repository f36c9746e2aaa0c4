#include "analysis/predict/work_samples.h"

#include <string.h>

#include "model/frames.h"
#include "model/samples.h"

struct loading {
	struct work_samples *samples;
	struct samples all; /* their owners are lanes */
	size_t next;
	struct frames stacks;
	struct map frames; /* by stack_id */
	struct map functions;
};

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
	for (; loading->next < loading->all.list.count; loading->next++) {
		const struct sample *sample = &loading->all.list.items[loading->next];

		if (sample->owner > lane ||
		    (sample->owner == lane && sample->time >= stretch->work.end))
			break;
		if (sample->owner < lane || sample->time < stretch->work.start)
			continue;
		*(sample->is_blocked ? &own->blocked_ns : &own->running_ns) += sample->ns;
		*vector_push(&samples->list) = (struct work_sample){
			.time = sample->time,
			.slot = stretch->slot,
			.ns = sample->ns,
			.looks = (float)sample->ns / (float)sample_grain_ns(sample),
			.stack = frame_number(loading, sample->stack_id),
			.is_blocked = sample->is_blocked};
	}
}

static void sift(struct loading *loading, const struct lanes *lanes)
{
	struct work_samples *samples = loading->samples;

	samples->has_running = loading->all.has_running;
	samples->has_blocked = loading->all.has_blocked;
	vector_for_each(sample, &loading->all.list)
		samples->of_lane[sample->owner].all_running_ns +=
			sample->is_blocked ? 0 : sample->ns;
	for (uint32_t lane = 1; lane < lanes->list.count; lane++) {
		if (lanes->list.items[lane].launch && loading->all.list.count)
			lanes_visit(lanes, lane, sift_stretch, loading);
		samples->of_lane[lane + 1].first = samples->list.count;
	}
}

static void load_core_wait(void *state, const int64_t *values)
{
	*map_at(state, values, 2 * sizeof(*values)) += most(0, values[2]);
}

static int load_core_waits(struct work_samples *samples, const struct lanes *lanes)
{
	struct map waited_ns = {0}; /* by process_id and tid */
	int result = scan_rows(lanes->model->db, "process_id, pid, waited_ns", "core_waits",
			       load_core_wait, &waited_ns);

	for (size_t lane = 1; lane < lanes->list.count; lane++) {
		const struct thread *thread = &lanes->list.items[lane].thread;
		int64_t key[] = {thread->process_id, thread->tid};

		samples->of_lane[lane].all_queued_ns = *map_at(&waited_ns, key, sizeof(key));
	}
	map_clear(&waited_ns);
	return result;
}

int work_samples_load(struct work_samples *samples, const struct lanes *lanes)
{
	sqlite3 *db = lanes->model->db;
	AUTO_FREE const struct thread **threads =
		allocate(lanes->list.count, sizeof(const struct thread *));
	struct loading loading = {.samples = samples, .stacks.db = db};

	*samples = (struct work_samples){
		.of_lane = allocate(lanes->list.count + 1, sizeof(*samples->of_lane))};
	*vector_push(&samples->frames) = (struct sampled_frame){0};
	text_list_add(&samples->functions, copy_text(""));
	vector_for_each(lane, &lanes->list)
		threads[lane - lanes->list.items] = lane->launch ? &lane->thread : NULL;

	int result = samples_load(&loading.all, db, threads, lanes->list.count)
			     ?: load_core_waits(samples, lanes);

	if (result == 0)
		sift(&loading, lanes);
	free(loading.all.list.items);
	frames_free(&loading.stacks);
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
