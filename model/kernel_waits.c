#include "model/kernel_waits.h"

enum {
	/* How far after a wait's end the kernels that ran through it are sought. */
	LOOK_AHEAD = 64,
	/* A kernel that was queued behind another begins this soon after it. */
	QUEUED_GAP_NS = 30 * 1000,
	/* A host that was waiting calls again this soon, or within 1/10 of the wait. */
	RESUMING_NS = 1000 * 1000,
	RESUMING_RATIO = 10,
};

static struct kernel_wait find_late(const struct model *model, const struct needs *needs,
				    uint32_t kernel)
{
	const struct event *events = model->events;
	struct kernel_wait wait = {{events[kernel].start, events[kernel].start}, .kernel = kernel};

	needs_for_each(need, needs, kernel) {
		const struct meeting *meeting = &needs->meetings[need->other];
		uint32_t late =
			can_have_held(model, kernel, meeting->last) ? meeting->last : meeting->root;

		if (!can_have_held(model, kernel, late) || events[late].start <= wait.span.end)
			continue;
		wait.span.end = events[late].start;
		wait.late_kernel = late;
		wait.kind = !meeting->is_message	 ? NEED_MEETING
			    : need->kind == NEED_AS_ROOT ? NEED_RECEIVE
							 : NEED_SEND;
	}
	wait.span.end = least(wait.span.end, events[kernel].end);
	return wait;
}

uint32_t kernel_waits_latest(const struct model *model, const struct needs *needs, uint32_t kernel)
{
	return find_late(model, needs, kernel).late_kernel;
}

/* Until when the process's other kernels kept the GPU at work during the wait. */
static int64_t computed_until(const struct model *model, const struct gpu_work *own,
			      struct span wait)
{
	const struct gpu_work *all = model->gpu_work.items;
	uint32_t thread = model->events[own->event].thread;
	size_t after =
		model_latest_work(model, model->threads.items[thread].process_id, wait.start);
	size_t end = (size_t)least(own - all + LOOK_AHEAD, (int64_t)model->gpu_work.count);
	int64_t until = wait.start;

	for (size_t at = end; at-- > after;) {
		const struct event *event = &model->events[all[at].event];

		if (!model_same_process(model, thread, event->thread)) {
			if (all + at < own)
				break;
		} else if (all[at].gpu == own->gpu && event->start < wait.end &&
			   model_role(model, all[at].event) == ROLE_KERNEL) {
			until = most(until, event->end);
		}
	}
	return until;
}

/* The time of the transfers that ran after the wait while nothing was computed, as the kernel and
 * those queued behind it had to catch up. The last of those may have needed all that was computed,
 * and would then have run alone in any case. */
static int64_t catching_up_ns(const struct model *model, const struct needs *needs,
			      const struct gpu_work *own, int64_t computed)
{
	const struct gpu_work *end = model->gpu_work.items + model->gpu_work.count;
	const struct event *events = model->events;
	int64_t free = events[own->event].end;
	int64_t sum_ns = 0;
	int64_t last_ns = 0;

	for (const struct gpu_work *work = own; work < end && work < own + LOOK_AHEAD; work++) {
		const struct event *event = &events[work->event];

		if (!model_same_process(model, events[own->event].thread, event->thread) ||
		    !event->first_need || event->start > free + QUEUED_GAP_NS)
			break;
		last_ns = span_ns((struct span){
			most(computed, find_late(model, needs, work->event).span.end), event->end});
		sum_ns += last_ns;
		last_ns = work == own ? 0 : last_ns;
		free = event->end;
	}
	return sum_ns - last_ns;
}

/* Since when the wait cost time of the GPU's. */
static int64_t idle_start(const struct model *model, const struct needs *needs,
			  const struct gpu_work *own, struct span wait)
{
	int64_t computed = computed_until(model, own, wait);

	return computed == wait.start
		       ? computed
		       : most(wait.start, least(computed, wait.end) -
						  catching_up_ns(model, needs, own, computed));
}

static uint32_t last_begun(const struct model *model, uint32_t thread, int64_t time)
{
	size_t count = model_events_before(model, thread, time);

	return count ? thread_event(&model->threads.items[thread], count - 1) : 0;
}

/* The process's call to the GPU that had been under way longest at `time`, or 0. */
static uint32_t call_under_way(const struct model *model, uint32_t thread, int64_t time)
{
	uint32_t oldest = 0;

	for (uint32_t other = model_process_of(model, thread)->first_thread;
	     model_same_process(model, thread, other); other++) {
		uint32_t call = last_begun(model, other, time);

		if (role_is_for_device(model_role(model, call)) &&
		    model->events[call].end >= time &&
		    (!oldest || model->events[call].start < model->events[oldest].start))
			oldest = call;
	}
	return oldest;
}

/* From the last sign of life in any thread of the process before `time`, to the next. */
static struct span silence_around(const struct model *model, uint32_t thread, int64_t time)
{
	struct span silence = ALL_TIME;

	for (uint32_t other = model_process_of(model, thread)->first_thread;
	     model_same_process(model, thread, other); other++) {
		const struct thread *own = &model->threads.items[other];
		size_t count = model_events_before(model, other, time);
		uint32_t before = count ? thread_event(own, count - 1) : 0;
		const struct event *last = &model->events[before];

		if (!own->own_count)
			continue;
		if (before)
			silence.start =
				most(silence.start, last->end > time && !model_is_mpi(model, before)
							    ? last->start
							    : last->end);
		if (count < own->event_count)
			silence.end =
				least(silence.end, model->events[thread_event(own, count)].start);
	}
	return silence;
}

/* Since when the host had waited outside all calls; the wait's end if it had not. */
static int64_t unseen_start(const struct model *model, const struct kernel_wait *wait)
{
	const struct event *kernel = &model->events[wait->kernel];
	struct span silence = silence_around(model, kernel->thread, wait->span.end);

	if (silence.end < kernel->end)
		return wait->span.end;

	size_t done = model_latest_work(model, model_thread(model, wait->kernel)->process_id,
					silence.end);
	int64_t idle_ns = silence.end - model->events[model->gpu_work.items[done - 1].event].end;

	return idle_ns > most(RESUMING_NS, span_ns(wait->span) / RESUMING_RATIO) ? wait->span.end
										 : silence.start;
}

static int by_process_and_end(const void *left, const void *right, void *state)
{
	const struct model *model = state;
	const struct kernel_wait *one = left;
	const struct kernel_wait *other = right;

	return order_of(model_thread(model, one->kernel)->process,
			model_thread(model, other->kernel)->process)
		       ?: order_of(one->span.end, other->span.end);
}

kernel_wait_list kernel_waits_find(const struct model *model, const struct needs *needs)
{
	kernel_wait_list list = {0};

	vector_for_each(work, &model->gpu_work) {
		struct kernel_wait wait = find_late(model, needs, work->event);
		uint32_t thread = model->events[work->event].thread;

		if (!wait.late_kernel ||
		    model_same_process(model, thread, model->events[wait.late_kernel].thread))
			continue;
		wait.call = call_under_way(model, thread, wait.span.end);
		wait.span.start = most(idle_start(model, needs, work, wait.span),
				       wait.call ? model->events[wait.call].start
						 : unseen_start(model, &wait));
		if (span_ns(wait.span))
			*vector_push(&list) = wait;
	}
	if (list.count)
		qsort_r(list.items, list.count, sizeof(*list.items), by_process_and_end,
			(void *)model);
	return list;
}
