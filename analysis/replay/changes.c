#include "analysis/replay/changes.h"

void changes_add(struct changes *changes, const struct lanes *lanes, size_t slot, double ns)
{
	if (!changes->added_ns)
		changes->added_ns =
			spill_allocate(lanes->model->spill, lanes_slot(lanes, lanes->list.count, 0),
				       sizeof(*changes->added_ns));
	changes->added_ns[slot] += (float)ns;
}

void changes_scale_event(struct changes *changes, const struct lanes *lanes, uint32_t event,
			 double scale)
{
	const struct model *model = lanes->model;
	struct span span = {model->events[event].start, model->events[event].end};

	if (!model_is_mpi(model, event)) {
		changes_add(changes, lanes, event,
			    (double)changes_length_ns(changes, span, event) * (scale - 1));
		return;
	}
	if (!changes->call_cuts)
		changes->call_cuts = spill_allocate(model->spill, model->event_count,
						    sizeof(*changes->call_cuts));
	changes->call_cuts[event] = (float)(1 - (1 - changes->call_cuts[event]) * scale);
}

struct erasing {
	struct changes *changes;
	const struct transfers *transfers;
	const span_set *spans;
	size_t next; /* the first span that has not ended */
};

/* For spans in order of time. */
static int64_t erased_ns(struct erasing *erasing, struct span within)
{
	const span_set *spans = erasing->spans;
	int64_t ns = 0;

	while (erasing->next < spans->count && spans->items[erasing->next].end <= within.start)
		erasing->next++;
	for (size_t at = erasing->next; at < spans->count && spans->items[at].start < within.end;
	     at++)
		ns += span_overlap(spans->items[at], within);
	return ns;
}

static void erase_stretch(void *state, uint32_t lane, const struct stretch *stretch)
{
	struct erasing *erasing = state;
	const struct lanes *lanes = erasing->transfers->lanes;
	struct span call = {stretch->work.end, stretch->step_end};
	int64_t ns = erased_ns(erasing, stretch->work);

	(void)lane;
	if (ns)
		changes_add(erasing->changes, lanes, stretch->slot, (double)-ns);
	if (!model_is_mpi(lanes->model, stretch->step))
		return;

	uint16_t kind = lanes->steps[stretch->step];

	/* A transfer follows the waiting. */
	if (kind >= STEP_TRANSFER)
		call.start = most(call.start,
				  call.end - (int64_t)erasing->transfers->classes.items[kind].ns);
	ns = erased_ns(erasing, call);
	if (ns)
		changes_scale_event(erasing->changes, lanes, stretch->step,
				    1 - (double)ns / (double)span_ns(call));
}

void changes_erase(struct changes *changes, const struct transfers *transfers,
		   const span_set *spans_of_rank)
{
	const struct lanes *lanes = transfers->lanes;
	const struct model *model = lanes->model;

	for (uint32_t lane = 1; lane < lanes->list.count; lane++) {
		const span_set *spans = &spans_of_rank[lanes->list.items[lane].thread.rank];

		if (spans->count)
			lanes_visit(lanes, lane, erase_stretch,
				    &(struct erasing){changes, transfers, spans, 0});
	}
	vector_for_each(work, &model->gpu_work) {
		const struct event *event = &model->events[work->event];
		int64_t ns = span_set_ns(&spans_of_rank[model_thread(model, work->event)->rank],
					 (struct span){event->start, event->end});

		if (ns)
			changes_add(changes, lanes, work->event, (double)-ns);
	}
}

void changes_free(struct changes *changes, const struct lanes *lanes)
{
	if (changes->added_ns)
		spill_free(lanes->model->spill, changes->added_ns);
	if (changes->call_cuts)
		spill_free(lanes->model->spill, changes->call_cuts);
	free(changes->work_scales);
	free(changes->progresses);
	free(changes->never_late);
	*changes = (struct changes){0};
}
