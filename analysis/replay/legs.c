#include "analysis/replay/legs.h"

enum {
	/* So few stay in the caches. */
	LEGS_IN_MEMORY = 64,
	/* In a spill, each refill may have to fault in all that it reads. */
	LEGS_IN_A_SPILL = 512,
	PARTNERS_A_LEG = 2, /* on average; more end a refill early */
};

/* `is_chosen` is by rank, or NULL. */
static bool is_spared(const struct course *course, const bool *is_chosen, uint32_t event,
		      uint32_t other)
{
	const struct model *model = course->lanes->model;
	struct span when = course->changes->when;

	return is_chosen && is_chosen[model_thread(model, other)->rank] &&
	       model->events[event].start >= when.start && model->events[event].start < when.end;
}

static void add_call(partner_list *partners, uint32_t call)
{
	if (call)
		*vector_push(partners) = (struct partner){.number = call};
}

void course_add_partners(const struct course *course, uint32_t event, partner_list *partners)
{
	const struct model *model = course->lanes->model;
	const struct needs *needs = course->needs;

	needs_for_each(need, needs, event) {
		struct awaited awaited = course->transfers
						 ? need_awaits(course->transfers, event, need)
						 : need_awaits_data(model, needs, event, need);

		if (is_spared(course, course->changes->never_late, event,
			      awaited.call ?: awaited.straggler))
			continue;
		if (awaited.is_all_members) {
			*vector_push(partners) = (struct partner){need->other, true};
		} else {
			add_call(partners, awaited.call);
			add_call(partners, awaited.straggler);
		}
	}

	uint32_t resumed = course->transfers && needs->stuck.count
				   ? stuck_transfers_find(&needs->stuck, model, event)
				   : 0;

	if (resumed && !is_spared(course, course->changes->progresses, event, resumed))
		add_call(partners, resumed);
}

static void plan_work(const struct changes *changes, uint32_t rank, const struct stretch *stretch,
		      struct leg *leg)
{
	int64_t whole_ns = changes_length_ns(changes, stretch->work, stretch->slot);

	leg->work_ns = leg->scaled_ns = whole_ns;
	if (!changes->work_scales)
		return;

	int64_t part_ns = changes_part_ns(whole_ns, stretch->work, changes->scaled_times[rank]);

	leg->scaled_ns = changes_scaled_ns(part_ns, changes->work_scales[rank]);
	leg->work_ns += leg->scaled_ns - part_ns;
}

static double call_scale(const struct course *course, uint32_t rank, uint32_t call)
{
	const struct changes *changes = course->changes;

	if (changes_work_scale(changes, rank, course->lanes->model->events[call].start) == 0)
		return 0;
	return changes->call_cuts ? 1 - changes->call_cuts[call] : 1;
}

/* The next two return whether the step waits for partners. */

static bool plan_ideal_step(const struct model *model, const struct stretch *stretch,
			    struct leg *leg)
{
	bool has_length = stretch->step_end > stretch->work.end;
	bool keeps_end = has_length && model->events[stretch->step].is_open;

	leg->kind = LEG_IDEAL;
	leg->bounds = (struct span){keeps_end ? stretch->step_end : INT64_MIN, stretch->step_end};
	return has_length;
}

static bool plan_step(const struct course *course, const struct thread *thread,
		      const struct stretch *stretch, struct leg *leg)
{
	const struct lanes *lanes = course->lanes;
	uint32_t step = stretch->step;

	leg->kind = LEG_TRANSFER;
	if (stretch->work.end == thread->active.end || stretch->step_end == thread->active.start)
		return false;
	switch (lanes_step(lanes, step)) {
	case STEP_NONE:
	case STEP_VAIN_POLL:
	case STEP_LAUNCH:
		return false;
	case STEP_OWN_TIME:
		leg->takes.own_ns = changes_scaled_ns(stretch->step_end - stretch->work.end,
						      call_scale(course, thread->rank, step));
		return false;
	case STEP_DEVICE_WAIT:
		leg->kind = LEG_DEVICE_WAIT;
		leg->after_device_ns =
			stretch->step_end -
			most(stretch->work.end,
			     work_event(lanes->model, course->streams->waits[step].work)->end);
		return false;
	default: {
		struct transfer_time takes = course->times[lanes->steps[step]];
		double scale = call_scale(course, thread->rank, step);

		leg->takes = (struct transfer_time){changes_scaled_ns(takes.own_ns, scale),
						    changes_scaled_ns(takes.delay_ns, scale)};
		return true;
	}
	}
}

static void add_leg(struct legs *legs, const struct course *course, const struct stretch *stretch)
{
	const struct thread *thread = &course->lanes->list.items[legs->walk.lane].thread;
	struct leg *leg = &legs->list.items[legs->list.count++];
	size_t earlier = legs->partners.count;

	*leg = (struct leg){.step = stretch->step};
	plan_work(course->changes, thread->rank, stretch, leg);
	if (stretch->step &&
	    (course->transfers ? plan_step(course, thread, stretch, leg)
			       : plan_ideal_step(course->lanes->model, stretch, leg))) {
		course_add_partners(course, stretch->step, &legs->partners);
		leg->partner_count = (uint32_t)(legs->partners.count - earlier);
	}
}

bool legs_refill(struct legs *legs, const struct course *course)
{
	const struct lanes *lanes = course->lanes;
	size_t steps = lanes->list.items[legs->walk.lane].thread.event_count;
	size_t room = (size_t)least(lanes->model->spill ? LEGS_IN_A_SPILL : LEGS_IN_MEMORY,
				    (int64_t)steps + 1);

	legs->list.count = legs->partners.count = 0;
	vector_reserve(&legs->list, room);
	for (struct stretch stretch;
	     legs->list.count < room && legs->partners.count < PARTNERS_A_LEG * room &&
	     walk_look(lanes, &legs->walk, &stretch);
	     walk_pass(lanes, &legs->walk, &stretch))
		add_leg(legs, course, &stretch);
	if (!legs->list.count) {
		free(legs->list.items);
		free(legs->partners.items);
		*legs = (struct legs){.walk = legs->walk};
		return false;
	}
	legs->next = legs->list.items;
	legs->end = legs->next + legs->list.count;
	legs->next_partner = legs->partners.items;
	return true;
}
