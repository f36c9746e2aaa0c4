#include "analysis/wakers.h"

/* A process's threads, as time goes back. */
struct candidates {
	bool is_listed;
	index_list earlier; /* that ended before every wait so far; the latest is the last */
	index_list alive;
};

struct wakers {
	const struct model *model;
	struct candidates *by_process;
};

struct wakers *wakers_new(const struct model *model)
{
	struct wakers *wakers = allocate(1, sizeof(*wakers));

	*wakers =
		(struct wakers){model, allocate(model->processes.count, sizeof(struct candidates))};
	return wakers;
}

void wakers_free(struct wakers *wakers)
{
	for (size_t process = 0; process < wakers->model->processes.count; process++) {
		free(wakers->by_process[process].earlier.items);
		free(wakers->by_process[process].alive.items);
	}
	free(wakers->by_process);
	free(wakers);
}

static int by_end(const void *left, const void *right, void *state)
{
	const struct thread *threads = state;

	return order_of(threads[*(const uint32_t *)left].seen.end,
			threads[*(const uint32_t *)right].seen.end);
}

static void list_threads(const struct model *model, uint32_t thread, index_list *list)
{
	for (uint32_t other = model_process_of(model, thread)->first_thread;
	     model_same_process(model, thread, other); other++)
		if (!model->threads.items[other].mostly_awaits_input)
			*vector_push(list) = other;
	if (list->count)
		qsort_r(list->items, list->count, sizeof(*list->items), by_end,
			model->threads.items);
}

/* When the thread last showed that it was working, up to `time`: it ended an event that is no
 * wait, or began one that is. */
static int64_t last_worked(const struct model *model, uint32_t thread, int64_t time)
{
	size_t count = model_events_before(model, thread, time);

	if (!count)
		return INT64_MIN;

	uint32_t event = thread_event(&model->threads.items[thread], count - 1);
	const struct event *last = &model->events[event];

	if (model_role(model, event) == ROLE_THREAD_WAIT || last->end > time)
		return last->start;
	return last->end;
}

struct waker wakers_find(struct wakers *wakers, uint32_t thread, struct span wait, int64_t now)
{
	const struct model *model = wakers->model;
	const struct thread *threads = model->threads.items;
	struct candidates *candidates = &wakers->by_process[threads[thread].process];
	index_list *earlier = &candidates->earlier;
	index_list *alive = &candidates->alive;
	struct waker waker = {.time = wait.start};

	if (!candidates->is_listed)
		list_threads(model, thread, earlier);
	candidates->is_listed = true;
	while (earlier->count && threads[earlier->items[earlier->count - 1]].seen.end > wait.start)
		*vector_push(alive) = earlier->items[--earlier->count];
	for (size_t at = alive->count; at-- > 0;) {
		uint32_t other = alive->items[at];
		int64_t time = other == thread ? INT64_MIN : last_worked(model, other, wait.end);

		if (time > waker.time || (time == waker.time && other < waker.thread))
			waker = (struct waker){other, time};
		if (threads[other].seen.start >= now)
			alive->items[at] = alive->items[--alive->count];
	}
	return waker;
}
