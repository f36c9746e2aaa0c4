#include "analysis/predict/balance.h"

#include "base/failure.h"
#include "common/hash.h"

/* One rank's place in the round. */
struct member {
	struct walk walk;
	size_t stretches;
	uint64_t calls; /* a hash of their names */
	double work_ns;
};

struct balancing {
	struct changes *changes;
	const struct subject *subject;
	const struct lanes *lanes;
	const struct needs *needs;
	uint32_t component;
	VECTOR(struct member) members;
	uint8_t *has_all;    /* by meeting: 0 until known, and then 1 for no or 2 for yes */
	VECTOR(double) sums; /* over the members, by stretch of the round */
};

static bool has_all_members(const struct balancing *balancing, uint32_t number)
{
	const struct meeting *meeting = &balancing->needs->meetings[number];
	const struct lanes *lanes = balancing->lanes;
	size_t count = 0;

	if (balancing->has_all[number])
		return balancing->has_all[number] == 2;
	for (uint32_t at = meeting->first_member; at < meeting[1].first_member; at++) {
		uint32_t thread = lanes->model->events[balancing->needs->members[at]].thread;
		const struct lane *lane = &lanes->list.items[lanes->of_thread[thread]];

		count +=
			lane->launch && balancing->subject->components.of_rank[lane->thread.rank] ==
						balancing->component;
	}
	balancing->has_all[number] = 1 + (count == balancing->members.count);
	return count == balancing->members.count;
}

/* Only at a collective whose data flows from all to all does every rank wait for every other. */
static bool ends_round(const struct balancing *balancing, const struct stretch *stretch)
{
	if (!stretch->step)
		return true;
	if (model_role(balancing->lanes->model, stretch->step) != ROLE_COLLECTIVE)
		return false;
	needs_for_each(need, balancing->needs, stretch->step)
		if (need->kind == NEED_MEETING && !balancing->needs->meetings[need->other].root &&
		    has_all_members(balancing, need->other))
			return true;
	return false;
}

static double length_ns(const struct balancing *balancing, const struct stretch *stretch)
{
	return (double)changes_length_ns(balancing->changes, stretch->work, stretch->slot);
}

static void measure_round(struct balancing *balancing, struct member *member)
{
	struct walk walk = member->walk;
	struct stretch stretch;
	bool is_over = false;

	*member = (struct member){.walk = walk};
	for (; !is_over && walk_look(balancing->lanes, &walk, &stretch); member->stretches++) {
		double ns = length_ns(balancing, &stretch);

		if (member->stretches == balancing->sums.count)
			*vector_push(&balancing->sums) = 0;
		balancing->sums.items[member->stretches] += ns;
		member->work_ns += ns;
		member->calls = hash_word(member->calls,
					  balancing->lanes->model->events[stretch.step].name);
		is_over = ends_round(balancing, &stretch);
		walk_pass(balancing->lanes, &walk, &stretch);
	}
}

static void even_round(struct balancing *balancing, struct member *member, bool are_alike,
		       double mean_ns)
{
	struct stretch stretch;

	for (size_t index = 0; index < member->stretches; index++) {
		walk_look(balancing->lanes, &member->walk, &stretch);

		double old_ns = length_ns(balancing, &stretch);
		double new_ns = mean_ns / (double)member->stretches;

		if (are_alike)
			new_ns = balancing->sums.items[index] / (double)balancing->members.count;
		else if (member->work_ns > 0)
			new_ns = old_ns * mean_ns / member->work_ns;
		changes_add(balancing->changes, balancing->lanes, stretch.slot, new_ns - old_ns);
		walk_pass(balancing->lanes, &member->walk, &stretch);
	}
}

/* Returns false after the last round. */
static bool balance_round(struct balancing *balancing)
{
	bool are_alike = true;
	double sum_ns = 0;

	balancing->sums.count = 0;
	vector_for_each(member, &balancing->members) {
		measure_round(balancing, member);
		are_alike &= member->calls == balancing->members.items->calls;
		sum_ns += member->work_ns;
	}
	vector_for_each(member, &balancing->members)
		even_round(balancing, member, are_alike, sum_ns / (double)balancing->members.count);
	return balancing->sums.count;
}

static void balance_hosts(struct changes *changes, const struct subject *subject,
			  uint32_t component)
{
	const struct lanes *lanes = &subject->replay.lanes;
	const struct needs *needs = subject->replay.transfers.needs;
	AUTO_FREE uint8_t *has_all = allocate(needs->meeting_count, sizeof(*has_all));
	struct balancing balancing = {changes, subject, lanes, needs, component, {0}, has_all, {0}};

	for (uint32_t lane = 1; lane < lanes->list.count; lane++)
		if (lanes->list.items[lane].launch &&
		    subject->components.of_rank[lanes->list.items[lane].thread.rank] == component)
			*vector_push(&balancing.members) =
				(struct member){.walk = walk_begin(lanes, lane)};
	while (balance_round(&balancing))
		;
	free(balancing.members.items);
	free(balancing.sums.items);
}

/* Kernels that communicate are left as they are. */
static void balance_gpus(struct changes *changes, const struct subject *subject)
{
	const struct model *model = subject->model;
	const struct components *components = &subject->components;
	AUTO_FREE double *rank_ns = allocate(model->ranks.count, sizeof(*rank_ns));
	AUTO_FREE double *sum_ns = allocate(components->list.count, sizeof(*sum_ns));
	AUTO_FREE double *users = allocate(components->list.count, sizeof(*users));

	vector_for_each(work, &model->gpu_work) {
		const struct event *event = &model->events[work->event];

		if (!event->first_need)
			rank_ns[model_thread(model, work->event)->rank] +=
				(double)changes_length_ns(changes,
							  (struct span){event->start, event->end},
							  work->event);
	}
	for (size_t rank = 1; rank < model->ranks.count; rank++) {
		sum_ns[components->of_rank[rank]] += rank_ns[rank];
		users[components->of_rank[rank]] += rank_ns[rank] > 0;
	}
	vector_for_each(work, &model->gpu_work) {
		uint32_t rank = model_thread(model, work->event)->rank;
		uint32_t component = components->of_rank[rank];

		if (component && rank_ns[rank] > 0 && !model->events[work->event].first_need)
			changes_scale_event(changes, &subject->replay.lanes, work->event,
					    sum_ns[component] / users[component] / rank_ns[rank]);
	}
}

int balance_apply(struct changes *changes, struct subject *subject, text_list *assumptions)
{
	const struct components *components = &subject->components;
	bool has_several = false;

	if (subject_study(subject) < 0)
		return -1;
	for (uint32_t component = 1; component < components->list.count; component++) {
		if (components->list.items[component].size > 1) {
			balance_hosts(changes, subject, component);
			has_several = true;
		}
	}
	if (!has_several)
		return fail("no program has two ranks that do the same kind of work, so there is "
			    "nothing to balance");
	balance_gpus(changes, subject);
	text_list_add(
		assumptions,
		format_text("All work between MPI_Init and MPI_Finalize, even input and output, "
			    "is spread evenly over the ranks%s, at no cost.",
			    components->list.count > 2 ? " of its own component" : ""));
	return 0;
}
