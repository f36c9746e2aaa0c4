#include "analysis/progress.h"

uint32_t progress_last_call(const struct model *model, uint32_t thread)
{
	const struct thread *own = &model->threads.items[thread];

	for (size_t count = own->mpi_count ? own->event_count : 0; count; count--)
		if (model_is_mpi(model, thread_event(own, count - 1)))
			return thread_event(own, count - 1);
	return 0;
}

bool progress_is_poll(const struct model *model, uint32_t call)
{
	return role_is_poll(model_role(model, call));
}

/* A host can be seconds ahead of its GPU, which is not stuck in a call while it ends earlier work.
 */
static int64_t reached_by_device(const struct model *model, uint32_t call)
{
	const struct event *event = &model->events[call];
	int64_t process_id = model_thread(model, call)->process_id;
	size_t before = model_latest_work(model, process_id, event->start);

	for (size_t count = model_latest_work(model, process_id, INT64_MAX); count > before;
	     count--) {
		const struct gpu_work *work = &model->gpu_work.items[count - 1];

		if (!model_same_process(model, event->thread, model->events[work->event].thread))
			break;
		if (work->launch && model->events[work->launch].start < event->start)
			return model->events[work->event].end;
	}
	return event->start;
}

struct span progress_stuck_span(const struct model *model, uint32_t call)
{
	const struct event *event = &model->events[call];
	int64_t now = model_thread(model, call)->life.end;

	if (model_role(model, call) == ROLE_DEVICE_TRANSFER)
		return (struct span){reached_by_device(model, call), now};
	if (event->is_open)
		return event->end < now ? (struct span){0} : (struct span){event->start, now};
	if (!progress_is_poll(model, call))
		return (struct span){0};

	/* The model keeps no length for a loop whose polls are far apart. */
	AUTO_FINALIZE sqlite3_stmt *loop = database_prepare(
		model->db,
		"SELECT start FROM raw_events WHERE event_id = %lld AND count > 1 "
		"AND start + duration + min(duration, %d) >= %lld",
		(long long)model_event_id(model, call), POLLS_MAX_SILENCE_NS, (long long)now);

	return database_step(loop) > 0 ? (struct span){sqlite3_column_int64(loop, 0), now}
				       : (struct span){0};
}

static bool finished_call_since(const struct model *model, const struct thread *thread,
				int64_t time)
{
	for (size_t count = thread->mpi_count ? thread->event_count : 0; count; count--) {
		uint32_t call = thread_event(thread, count - 1);

		if (!model_is_mpi(model, call) || model->events[call].is_open)
			continue;
		if (model->events[call].end <= time)
			return false;
		if (!progress_is_poll(model, call))
			return true;
	}
	return false;
}

bool progress_was_made(const struct model *model, uint32_t thread, int64_t recent_ns)
{
	int64_t since = model->threads.items[thread].life.end - recent_ns;

	for (uint32_t other = model_process_of(model, thread)->first_thread;
	     model_same_process(model, thread, other); other++)
		if (finished_call_since(model, &model->threads.items[other], since))
			return true;
	return false;
}

int64_t progress_held_by_device_ns(const struct model *model, uint32_t thread)
{
	int64_t ns = 0;

	for (uint32_t other = model_process_of(model, thread)->first_thread;
	     model_same_process(model, thread, other); other++) {
		const struct thread *own = &model->threads.items[other];
		uint32_t call = own->event_count ? thread_event(own, own->event_count - 1) : 0;

		if (model->events[call].is_open && role_is_for_device(model_role(model, call)))
			ns = most(ns, own->life.end - model->events[call].start);
	}
	return ns;
}

bool progress_has_other_thread(const struct model *model, uint32_t thread, int64_t held_ns)
{
	for (uint32_t other = model_process_of(model, thread)->first_thread;
	     model_same_process(model, thread, other); other++) {
		uint32_t call = other == thread ? 0 : progress_last_call(model, other);
		const struct event *event = &model->events[call];

		if (call && (!event->is_open || event->end - event->start < held_ns))
			return true;
	}
	return false;
}
