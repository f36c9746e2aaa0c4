/* The path is found backwards, as legs that each stay on one thread or one kernel or copy. */
#include "analysis/path.h"

#include "analysis/activity.h"
#include "analysis/wakers.h"

enum {
	/* GPU work that starts this soon after other work ended was held up by it. */
	GPU_HANDOVER_NS = 20 * 1000,
	/* How far back among a process's GPU work a stream's previous work is sought. */
	GPU_LOOK_BACK = 64,
};

/* A moment on a thread, or in the work that it launched. */
struct place {
	int64_t time;
	uint32_t thread; /* 0: the path begins here */
	uint32_t work;	 /* from 1 */
};

/* In a list of places from the last to the first, each is where a leg ends. */
typedef VECTOR(struct place) place_list;

struct search {
	const struct model *model;
	const struct waits *waits;
	struct wakers *wakers;
	struct activity_reader *readers;
};

static int64_t process_of(const struct model *model, size_t work)
{
	return model_thread(model, model->gpu_work.items[work].event)->process_id;
}

static const struct event *event_of(const struct model *model, size_t work)
{
	return &model->events[model->gpu_work.items[work].event];
}

static struct place end_of_work(const struct model *model, size_t work)
{
	const struct event *event = event_of(model, work - 1);

	return (struct place){event->end, event->thread, (uint32_t)work};
}

static struct place start_of_kernel(const struct model *model, uint32_t kernel, int64_t time)
{
	return (struct place){least(time, model->events[kernel].start),
			      model->events[kernel].thread, (uint32_t)model_work_of(model, kernel)};
}

/* GPU work starts when it has been launched and what it follows has ended. */
static struct place before_work(const struct search *search, struct place place)
{
	const struct model *model = search->model;
	const struct gpu_work *work = &model->gpu_work.items[place.work - 1];
	uint32_t late = kernel_waits_latest(model, search->waits->needs, work->event);

	if (late && model->events[late].start < place.time)
		return start_of_kernel(model, late, place.time);

	const struct event *launch = &model->events[work->launch];
	int64_t process_id = process_of(model, place.work - 1);
	int64_t start = least(place.time, model->events[work->event].start);
	int64_t launched = work->launch ? least(launch->end, start) : start;
	size_t latest =
		(size_t)least((int64_t)model_latest_work(model, process_id, start), place.work - 1);

	for (size_t other = latest; other && other + GPU_LOOK_BACK > latest &&
				    process_of(model, other - 1) == process_id &&
				    event_of(model, other - 1)->end > start - GPU_HANDOVER_NS;
	     other--) {
		if (model->gpu_work.items[other - 1].stream == work->stream) {
			latest = other;
			break;
		}
	}
	if (latest && process_of(model, latest - 1) == process_id &&
	    event_of(model, latest - 1)->end > launched)
		return end_of_work(model, latest);
	return (struct place){launched, work->launch ? launch->thread : place.thread, 0};
}

static struct place waker_of(const struct search *search, uint32_t thread, struct span wait,
			     int64_t now)
{
	struct waker waker = wakers_find(search->wakers, thread, wait, now);

	return (struct place){waker.time, waker.thread, 0};
}

/* Where the path goes if the host call was held up by the GPU or by a thread. */
static struct place holder_of(const struct search *search, uint32_t call, int64_t time)
{
	const struct model *model = search->model;
	const struct event *event = &model->events[call];
	enum role role = model_role(model, call);

	if (event->end > time || event->is_open)
		return (struct place){0};
	if (role == ROLE_THREAD_WAIT)
		return waker_of(search, event->thread, (struct span){event->start, event->end},
				time);
	if (role != ROLE_DEVICE_WAIT && role != ROLE_DEVICE_POLL)
		return (struct place){0};

	size_t work = model_latest_work(model, model_thread(model, call)->process_id, event->end);

	if (!work || event_of(model, work - 1)->end <= event->start)
		return (struct place){0};
	return end_of_work(model, work);
}

static struct place before_host(const struct search *search, struct place place)
{
	const struct model *model = search->model;
	const struct thread *thread = &model->threads.items[place.thread];
	const struct wait *wait = waits_latest(search->waits, place.thread, place.time - 1);
	uint32_t first = model_process_of(model, place.thread)->first_thread;

	for (size_t count = model_events_before(model, place.thread, place.time); count; count--) {
		uint32_t event = thread_event(thread, count - 1);

		/* A call that held a kernel's wait leads there through the GPU. */
		if (wait && model->events[event].start < wait_end(wait) &&
		    (event != wait->event || !wait_is_of_kernel(model, wait)))
			break;

		struct place holder = holder_of(search, event, place.time);

		/* Time must pass, or two calls could send the path back and forth for ever. */
		if (holder.thread && holder.time < place.time)
			return holder;
	}
	if (wait && wait_is_of_kernel(model, wait))
		return start_of_kernel(model, wait->late_event, wait_end(wait));
	if (wait)
		return (struct place){wait_end(wait), wait->late_thread, 0};
	if (first != place.thread && thread->event_count)
		return (struct place){
			least(place.time, model->events[thread_event(thread, 0)].start), first, 0};
	return (struct place){least(place.time, thread->life.start), 0, 0};
}

static void visit_leg(struct activity_reader *readers, struct place end, int64_t start,
		      segment_visitor *visit, void *state)
{
	const struct model *model = readers->model;
	struct span leg = {start, end.time};
	struct activity now;

	if (end.work) {
		const struct gpu_work *work = &model->gpu_work.items[end.work - 1];
		int64_t began = least(end.time, most(start, model->events[work->event].start));

		if (began > start)
			visit(state, &(struct path_segment){
					     {start, began}, end.thread, work, 0, work->range});
		if (end.time > began)
			visit(state, &(struct path_segment){{began, end.time},
							    end.thread,
							    work,
							    work->event,
							    work->range});
		return;
	}
	span_set_for_each(recorded, &model_process_of(model, end.thread)->recorded, leg)
		for (struct span rest = span_common(*recorded, leg);
		     activity_next(&readers[end.thread], &rest, &now);)
			visit(state, &(struct path_segment){now.span, end.thread, NULL,
							    now.call ?: now.range, now.range});
}

/* A thread that worked on after this one's last event is taken to have been joined. */
static struct place joined_by(const struct search *search, uint32_t thread)
{
	const struct thread *own = &search->model->threads.items[thread];
	struct span rest = {own->event_count ? own->seen.end : own->life.start, own->work_end};

	return own->mpi_count ? (struct place){0} : waker_of(search, thread, rest, rest.end);
}

static void visit_from(const struct search *search, uint32_t thread, segment_visitor *visit,
		       void *state)
{
	const struct model *model = search->model;
	struct place place = {model->threads.items[thread].work_end, thread, 0};
	struct place joined = joined_by(search, thread);
	place_list places = {0};

	if (joined.thread) {
		*vector_push(&places) = place;
		place = joined;
	}
	while (place.thread) {
		*vector_push(&places) = place;
		place = place.work ? before_work(search, place) : before_host(search, place);
	}
	while (places.count) {
		struct place end = places.items[--places.count];

		visit_leg(search->readers, end, place.time, visit, state);
		place = end;
	}
	free(places.items);
}

/* A rank that leaves MPI_Finalize last need not be one that mattered, but the path from it finds
 * the one that entered last. A call that never ended is all waiting. */
void path_visit(const struct model *model, const struct waits *waits, segment_visitor *visit,
		void *state)
{
	const struct thread *threads = model->threads.items;
	const struct rank *end = model->ranks.items + model->ranks.count;
	struct search search = {model, waits, wakers_new(model), activity_readers_new(model)};
	uint32_t last = 0;

	for (const struct rank *rank = model->ranks.items + 1; rank < end; rank++) {
		if (rank->main_thread && !rank->only_starts_job &&
		    (!last || threads[rank->main_thread].work_end > threads[last].work_end))
			last = rank->main_thread;
		if (!last || (rank + 1 < end && rank[1].step == rank->step))
			continue;
		visit_from(&search,
			   threads[last].mpi_count ? last
						   : model_process_of(model, last)->first_thread,
			   visit, state);
		last = 0;
	}
	wakers_free(search.wakers);
	activity_readers_free(search.readers);
}
