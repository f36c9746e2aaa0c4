#include "analysis/activity.h"

/* Pops the events that are over, and gives the top one of the rest. */
static uint32_t innermost(const struct model *model, const uint32_t *stack, size_t *depth,
			  int64_t time)
{
	while (*depth && model->events[stack[*depth - 1]].end <= time)
		(*depth)--;
	return *depth ? stack[*depth - 1] : 0;
}

static void enter(struct activity_reader *reader, uint32_t event)
{
	const struct model *model = reader->model;
	int64_t start = model->events[event].start;

	if (role_is_range(model_role(model, event))) {
		innermost(model, reader->ranges.items, &reader->ranges.count, start);
		*vector_push(&reader->ranges) = event;
		return;
	}

	uint32_t outer = innermost(model, reader->calls.items, &reader->calls.count, start);

	/* What MPI and CUDA call in turn is their own business. */
	if (!activity_is_library_call(model, outer))
		*vector_push(&reader->calls) = event;
}

bool activity_next(struct activity_reader *reader, struct span *rest, struct activity *activity)
{
	const struct model *model = reader->model;
	const struct thread *thread = &model->threads.items[reader->thread];
	int64_t end = rest->end;

	if (rest->start >= rest->end)
		return false;
	for (; reader->position < thread->event_count; reader->position++) {
		uint32_t event = thread_event(thread, reader->position);

		if (model->events[event].start > rest->start) {
			end = least(end, model->events[event].start);
			break;
		}
		if (model->events[event].end > rest->start)
			enter(reader, event);
	}
	activity->call = innermost(model, reader->calls.items, &reader->calls.count, rest->start);
	activity->range =
		innermost(model, reader->ranges.items, &reader->ranges.count, rest->start);
	if (activity->call)
		end = least(end, model->events[activity->call].end);
	if (activity->range)
		end = least(end, model->events[activity->range].end);
	activity->span = (struct span){rest->start, end};
	rest->start = end;
	return true;
}

void activity_reader_free(struct activity_reader *reader)
{
	free(reader->calls.items);
	free(reader->ranges.items);
}

struct activity_reader *activity_readers_new(const struct model *model)
{
	struct activity_reader *readers = allocate(model->threads.count, sizeof(*readers));

	for (uint32_t thread = 0; thread < model->threads.count; thread++)
		readers[thread] = (struct activity_reader){.model = model, .thread = thread};
	return readers;
}

void activity_readers_free(struct activity_reader *readers)
{
	for (size_t thread = 0; thread < readers->model->threads.count; thread++)
		activity_reader_free(&readers[thread]);
	free(readers);
}
