#include "analysis/waits.h"

const char *const wait_kind_names[WAIT_KINDS] = {"late-sender", "late-receiver", "collective-wait",
						 "late-progress"};

static const enum wait_kind kind_of_need[] = {[NEED_SEND] = WAIT_LATE_SENDER,
					      [NEED_RECEIVE] = WAIT_LATE_RECEIVER,
					      [NEED_MEETING] = WAIT_COLLECTIVE};

/* A call that was under way when its window opened only seems to begin there. */
static bool begins_with_window(const struct model *model, uint32_t event)
{
	const struct process *process = model_process_of(model, model->events[event].thread);
	int64_t start = model->events[event].start;

	return process->delay_end != RECORD_NULL && start > process->life.start &&
	       !span_set_ns(&process->recorded, (struct span){start - 1, start}) &&
	       span_set_ns(&process->recorded, (struct span){start, start + 1});
}

/* Of all that a call needed, it waited for what came last. */
static void consider(const struct model *model, struct wait *wait, enum wait_kind kind,
		     uint32_t other)
{
	const struct event *events = model->events;

	if (!can_have_held(model, wait->event, other) ||
	    events[other].start <= events[wait->event].start || begins_with_window(model, other))
		return;
	if (!wait->late_event || (order_of(events[other].start, events[wait->late_event].start)
					  ?: order_of(wait->kind, kind)) > 0) {
		wait->late_event = other;
		wait->late_thread = events[other].thread;
		wait->kind = kind;
	}
}

static struct wait wait_of(const struct model *model, const struct needs *needs, uint32_t event)
{
	struct wait wait = {.event = event};

	needs_for_each(need, needs, event) {
		if (need->kind == NEED_SEND) {
			consider(model, &wait, WAIT_LATE_SENDER, need->other);
		} else if (need->kind == NEED_RECEIVE) {
			consider(model, &wait, WAIT_LATE_RECEIVER, need->other);
		} else {
			consider(model, &wait, WAIT_COLLECTIVE, needs->meetings[need->other].last);
			consider(model, &wait, WAIT_COLLECTIVE, needs->meetings[need->other].root);
		}
	}
	return wait;
}

/* Appends the wait after `last`, and returns the new last one. A thread's waits have reached
 * `*covered`: calls can nest, through callbacks, and one call can wait for two things in turn. */
static struct wait *append(struct waits *waits, struct wait *last, const struct model *model,
			   struct wait wait, int64_t late_start, int64_t *covered)
{
	const struct event *event = &model->events[wait.event];

	if (!wait.late_thread || event->is_open)
		return last;
	wait.start = most(event->start, *covered);

	int64_t length = least(late_start, event->end) - wait.start;

	if (length <= model_thread_clock_error_ns(model, event->thread, wait.late_thread)) {
		waits->doubtful_ns += most(length, 0);
		return last;
	}
	wait.total_ns = last->total_ns + length;
	*covered = wait.start + length;
	waits->longest_ns = most(waits->longest_ns, length);
	*++last = wait;
	return last;
}

/* Returns when the late side began, or when it was last known not to have. */
static int64_t find_late_start(const struct model *model, const struct needs *needs,
			       struct wait *wait)
{
	const struct cut_need *cut = needs->cut.items;
	size_t index = COUNT_LEADING(at, needs->cut.count, cut[at].event < wait->event);
	int64_t late_start = wait->late_event ? model->events[wait->late_event].start : INT64_MIN;

	if (index == needs->cut.count || cut[index].event != wait->event ||
	    cut[index].late_start <= late_start)
		return late_start;
	wait->late_event = 0;
	wait->late_thread = cut[index].late_thread;
	wait->kind = kind_of_need[cut[index].kind];
	return cut[index].late_start;
}

/* Those of one process that are not yet appended. */
struct kernel_waits {
	const struct kernel_wait *next;
	const struct kernel_wait *end;
};

static struct kernel_waits kernel_waits_of(const struct model *model, const kernel_wait_list *list,
					   uint32_t thread)
{
	const struct kernel_wait *all = list->items;
	uint32_t process = model->threads.items[thread].process;

	if (!list->count || model->processes.items[process].main_thread != thread)
		return (struct kernel_waits){0};
	return (struct kernel_waits){
		all + COUNT_LEADING(at, list->count,
				    model_thread(model, all[at].kernel)->process < process),
		all + COUNT_LEADING(at, list->count,
				    model_thread(model, all[at].kernel)->process <= process)};
}

static struct wait *append_of_kernels(struct waits *waits, struct wait *last,
				      const struct model *model, struct kernel_waits *own,
				      int64_t until, int64_t *covered)
{
	for (; own->next != own->end && own->next->span.end <= until; own->next++) {
		const struct kernel_wait *next = own->next;
		bool has_call = next->call && !model->events[next->call].is_open;
		struct wait wait = {
			.event = has_call ? next->call : next->kernel,
			.late_event = next->late_kernel,
			.late_thread =
				model_process_of(model, model->events[next->late_kernel].thread)
					->main_thread,
			.kind = kind_of_need[next->kind]};

		*covered = most(*covered, next->span.start);
		last = append(waits, last, model, wait, model->events[wait.late_event].start,
			      covered);
	}
	return last;
}

static struct wait *find_in_thread(struct waits *waits, struct wait *last,
				   const struct model *model, const struct thread *thread,
				   struct kernel_waits of_kernels)
{
	const struct needs *needs = waits->needs;
	int64_t covered = INT64_MIN;

	for (size_t position = 0; position < thread->event_count; position++) {
		uint32_t event = thread_event(thread, position);
		uint32_t resumed = stuck_transfers_find(&needs->stuck, model, event);
		struct wait wait = wait_of(model, needs, event);
		int64_t late_start = find_late_start(model, needs, &wait);

		last = append_of_kernels(waits, last, model, &of_kernels,
					 model->events[event].start, &covered);
		last = append(waits, last, model, wait, late_start, &covered);
		if (resumed)
			last = append(waits, last, model,
				      (struct wait){.event = event,
						    .late_event = resumed,
						    .late_thread = model->events[resumed].thread,
						    .kind = WAIT_LATE_PROGRESS},
				      model->events[resumed].start, &covered);
	}
	return append_of_kernels(waits, last, model, &of_kernels, INT64_MAX, &covered);
}

void waits_find(struct waits *waits, const struct model *model, const struct needs *needs)
{
	size_t threads = model->threads.count;
	kernel_wait_list of_kernels = kernel_waits_find(model, needs);

	/* What is not used of it is never resident. */
	*waits = (struct waits){
		.needs = needs,
		.spill = model->spill,
		.list = spill_allocate(model->spill,
				       needs->count + needs->stuck.count + needs->cut.count,
				       sizeof(*waits->list)),
		.thread_first = allocate(threads + 1, sizeof(uint32_t)),
		.hints = allocate(threads, sizeof(uint32_t))};

	struct wait *last = waits->list;

	for (size_t thread = 0; thread <= threads; thread++) {
		waits->thread_first[thread] = (uint32_t)(last + 1 - waits->list);
		if (thread < threads)
			last = find_in_thread(
				waits, last, model, &model->threads.items[thread],
				kernel_waits_of(model, &of_kernels, (uint32_t)thread));
	}
	free(of_kernels.items);
}

span_set waits_of_kernels(const struct waits *waits, const struct model *model, uint32_t thread)
{
	span_set spans = {0};

	if (!model->names->has_role[ROLE_DEVICE_TRANSFER])
		return spans;
	for (uint32_t at = waits->thread_first[thread]; at < waits->thread_first[thread + 1];
	     at++) {
		const struct wait *wait = &waits->list[at];

		if (wait_is_of_kernel(model, wait))
			span_set_append(&spans, (struct span){wait->start, wait_end(wait)});
	}
	return spans;
}

void waits_free(struct waits *waits)
{
	spill_free(waits->spill, waits->list);
	free(waits->thread_first);
	free(waits->hints);
}

static uint32_t count_ended(const struct waits *waits, uint32_t thread, int64_t time)
{
	const struct wait *own = &waits->list[waits->thread_first[thread]];
	uint32_t count = waits->thread_first[thread + 1] - waits->thread_first[thread];
	uint32_t low = waits->hints[thread];
	uint32_t high = low;

	for (uint32_t stride = 1; low && wait_end(&own[low - 1]) > time; stride *= 2) {
		high = low - 1;
		low -= (uint32_t)least(stride, low);
	}
	for (uint32_t stride = 1; high < count && wait_end(&own[high]) <= time; stride *= 2) {
		low = high + 1;
		high += (uint32_t)least(stride, count - high);
	}
	low += (uint32_t)COUNT_LEADING(index, high - low, wait_end(&own[low + index]) <= time);
	return waits->hints[thread] = low;
}

const struct wait *waits_latest(const struct waits *waits, uint32_t thread, int64_t time)
{
	uint32_t ended = count_ended(waits, thread, time);

	return ended ? &waits->list[waits->thread_first[thread] + ended - 1] : NULL;
}

static bool is_under_way(const struct waits *waits, uint32_t thread, uint32_t next, int64_t time)
{
	return next < waits->thread_first[thread + 1] && waits->list[next].start < time;
}

const struct wait *waits_under_way(const struct waits *waits, uint32_t thread, int64_t time)
{
	uint32_t next = waits->thread_first[thread] + count_ended(waits, thread, time);

	return is_under_way(waits, thread, next, time) ? &waits->list[next] : NULL;
}

static int64_t total_until_ns(const struct waits *waits, uint32_t thread, int64_t time)
{
	uint32_t next = waits->thread_first[thread] + count_ended(waits, thread, time);

	return waits->list[next - 1].total_ns +
	       (is_under_way(waits, thread, next, time) ? time - waits->list[next].start : 0);
}

int64_t waits_within_ns(const struct waits *waits, uint32_t thread, struct span span)
{
	int64_t before = total_until_ns(waits, thread, span.start);

	return total_until_ns(waits, thread, span.end) - before;
}
