#include "model/stuck_transfers.h"

enum {
	/* The call's time before the other side came back is at least so many times the rest. */
	STUCK_RATIO = 8,
	/* More than a network or a copy within a host achieves. */
	MAX_BYTES_PER_NS = 64,
	/* A thread with more events than this meanwhile is not judged. */
	MAX_LOOK_BACK = 256,
};

/* The thread's last MPI call that began during `held`, if the thread was nearly always outside MPI
 * from the start of `held` until then; else 0. */
static uint32_t find_return(const struct model *model, uint32_t thread, struct span held)
{
	const struct thread *own = &model->threads.items[thread];
	size_t count = model_events_before(model, thread, held.end);
	size_t first = count > MAX_LOOK_BACK ? count - MAX_LOOK_BACK : 0;
	uint32_t resumed = 0;
	int64_t mpi_ns = 0;

	for (; count > first; count--) {
		uint32_t call = thread_event(own, count - 1);
		const struct event *event = &model->events[call];

		if (!model_is_mpi(model, call))
			continue;
		if (resumed)
			mpi_ns += span_overlap(held, (struct span){event->start, event->end});
		if (event->start <= held.start)
			break;
		resumed = resumed ?: call;
	}
	if (count == first && first)
		return 0;
	return STUCK_RATIO * mpi_ns < model->events[resumed].start - held.start ? resumed : 0;
}

void stuck_transfers_consider(stuck_transfer_list *list, const struct model *model, uint32_t event,
			      uint32_t begun, uint32_t done, int64_t bytes)
{
	const struct event *events = model->events;
	struct span held = {most(events[event].start, events[begun].end), events[event].end};

	if (!event || !begun || !done || done == begun || span_ns(held) < MIN_STUCK_TRANSFER_NS ||
	    events[done].start <= held.start || (bytes && bytes < MIN_RENDEZVOUS_BYTES) ||
	    model_thread(model, done)->process == model_thread(model, event)->process)
		return;

	struct span away = {held.start, least(events[done].start + 1, held.end)};
	uint32_t last = find_return(model, events[done].thread, away);
	int64_t error_ns = model_clock_error_ns(model, event, done);
	int64_t rest_ns = held.end - events[last].start;

	/* Any call of the other side may do, but then the transfer must have ended within it. */
	if (last && (last == done || held.end <= events[last].end + error_ns) &&
	    STUCK_RATIO * rest_ns <= events[last].start - held.start &&
	    (rest_ns + error_ns) * MAX_BYTES_PER_NS >= bytes)
		*vector_push(list) = (struct stuck_transfer){event, last};
}

static int by_event(const void *left, const void *right)
{
	return order_of(((const struct stuck_transfer *)left)->event,
			((const struct stuck_transfer *)right)->event);
}

void stuck_transfers_sort(stuck_transfer_list *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), by_event);
}

uint32_t stuck_transfers_find(const stuck_transfer_list *list, const struct model *model,
			      uint32_t event)
{
	const struct event *events = model->events;
	uint32_t latest = 0;

	if (events[event].end - events[event].start < MIN_STUCK_TRANSFER_NS)
		return 0;
	for (size_t at = COUNT_LEADING(index, list->count, list->items[index].event < event);
	     at < list->count && list->items[at].event == event; at++)
		if (!latest || events[list->items[at].resumed].start > events[latest].start)
			latest = list->items[at].resumed;
	return latest;
}
