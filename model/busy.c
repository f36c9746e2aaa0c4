#include "model/busy.h"

struct busy busy_new(const struct model *model)
{
	struct busy busy = {model, allocate(model->processes.count, sizeof(*busy.group_of)), {0}};

	*vector_push(&busy.groups) = (struct busy_group){0};
	return busy;
}

struct busy busy_by_rank(const struct model *model)
{
	struct busy busy = busy_new(model);

	for (size_t rank = 1; rank < model->ranks.count; rank++)
		span_set_gather(&vector_push(&busy.groups)->base,
				&model->ranks.items[rank].recorded, ALL_TIME);
	for (size_t process = 1; process < model->processes.count; process++)
		busy.group_of[process] = model->processes.items[process].rank;
	return busy;
}

void busy_free(struct busy *busy)
{
	vector_for_each(group, &busy->groups)
		free(group->base.items);
	free(busy->groups.items);
	free(busy->group_of);
}

static uint32_t group_of(const struct busy *busy, const struct scanned_event *event)
{
	return busy->group_of[busy->model->threads.items[event->thread].process];
}

/* Of events in the order of their starts: the part of this one that no earlier one covered. */
static struct span take_uncovered(int64_t *until, const struct scanned_event *event)
{
	struct span own = scanned_own_span(event);
	struct span rest = {most(own.start, *until), own.end};

	*until = most(*until, own.end);
	return rest;
}

void busy_count(void *state, const struct scanned_event *event)
{
	const struct busy *busy = state;
	enum busy_kind kind = role_busy_kind(event->role);

	if (kind == BUSY_KINDS)
		return;

	struct busy_group *group = &busy->groups.items[group_of(busy, event)];
	struct busy_sum *sum = &group->sums[kind];

	if (!sum->first_event)
		*sum = (struct busy_sum){
			.until = ALL_TIME.start, .last_start = INT64_MIN, .first_event = event->id};
	sum->is_unsorted |= event->span.start < sum->last_start;
	sum->last_start = event->span.start;
	sum->last_event = event->id;
	sum->ns += span_set_ns(&group->base, take_uncovered(&sum->until, event));
}

void busy_walk_event(void *state, const struct scanned_event *event)
{
	struct busy_walker *walk = state;

	if (role_busy_kind(event->role) != walk->kind || group_of(walk->busy, event) != walk->group)
		return;

	struct span rest = take_uncovered(&walk->until, event);

	span_set_for_each(base, &walk->busy->groups.items[walk->group].base, rest)
		if (span_overlap(*base, rest))
			walk->visit(walk->state, span_common(*base, rest));
}

int busy_walk(const struct busy *busy, uint32_t group, enum busy_kind kind,
	      void (*visit)(void *state, struct span span), void *state)
{
	const struct busy_sum *sum = &busy->groups.items[group].sums[kind];
	struct busy_walker walk = {busy, group, kind, ALL_TIME.start, visit, state};

	if (!sum->first_event)
		return 0;
	return model_rescan(busy->model, sum->first_event, sum->last_event, sum->is_unsorted,
			    busy_walk_event, &walk);
}

static void add_span(void *ns, struct span span)
{
	*(int64_t *)ns += span_ns(span);
}

int busy_add_ns(const struct busy *busy, uint32_t group, enum busy_kind kind, int64_t *ns)
{
	const struct busy_sum *sum = &busy->groups.items[group].sums[kind];

	if (sum->is_unsorted)
		return busy_walk(busy, group, kind, add_span, ns);
	*ns += sum->ns;
	return 0;
}
