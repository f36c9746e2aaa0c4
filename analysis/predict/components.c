#include "analysis/predict/components.h"

#include <string.h>

enum {
	/* With fewer samples, a rank's work is not known, and it goes with the rank before it. */
	MIN_LOOKS = 8,
	/* A rank all but never enters a function that has under 1/50 of its work. */
	ABSENT_RATIO = 50,
	MAX_GROUPS = 8,
};

/* The time of a rank's work within each function. */
struct profile {
	struct map ns;
	int64_t total_ns;
	double looks;
	index_list main_functions; /* with half of the time or more, outermost first */
};

struct group {
	struct profile profile; /* of its first rank */
	uint32_t function;	/* that sets it apart */
	uint32_t component;
};

struct grouping {
	struct components *components;
	const struct lanes *lanes;
	const struct work_samples *samples;
	uint32_t *lane_of_rank;
	uint8_t *group_of_rank;
	size_t *counted; /* by function: the stack in which it was last counted, from 1 */
};

static int64_t profile_ns(const struct profile *profile, uint32_t function)
{
	const int64_t *ns = map_find(&profile->ns, &function, sizeof(function));

	return ns ? *ns : 0;
}

static void profile_free(struct profile *profile)
{
	map_clear(&profile->ns);
	free(profile->main_functions.items);
}

static bool list_has(const index_list *list, uint32_t wanted)
{
	vector_for_each(each, list)
		if (*each == wanted)
			return true;
	return false;
}

static int by_number(const void *left, const void *right)
{
	return order_of(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* A caller's frame has a lower number than its callee's. */
static void find_main_functions(const struct work_samples *samples, const struct map *by_frame,
				struct profile *profile)
{
	index_list frames = {0};

	for (size_t slot = 0; slot < by_frame->capacity; slot++) {
		const uint32_t *leaf = by_frame->entries[slot].key;

		for (uint32_t at = leaf ? *leaf : 0; at; at = samples->frames.items[at].caller)
			if (2 * profile_ns(profile, samples->frames.items[at].function) >=
			    profile->total_ns)
				*vector_push(&frames) = at;
	}
	if (frames.count)
		qsort(frames.items, frames.count, sizeof(*frames.items), by_number);
	vector_for_each(frame, &frames) {
		uint32_t function = samples->frames.items[*frame].function;

		/* The sampler's marks, such as [truncated], are no functions. */
		if (*samples->functions.items[function] != '[' &&
		    !list_has(&profile->main_functions, function))
			*vector_push(&profile->main_functions) = function;
	}
	free(frames.items);
}

static struct profile profile_of(const struct grouping *grouping, uint32_t lane)
{
	const struct work_samples *samples = grouping->samples;
	struct span active = grouping->lanes->list.items[lane].thread.active;
	struct profile profile = {0};
	struct map by_frame = {0};

	work_samples_for_each(sample, samples, lane) {
		if (sample->time < active.start || sample->time >= active.end)
			continue;
		*map_at(&by_frame, &sample->stack, sizeof(sample->stack)) += sample->ns;
		profile.total_ns += sample->ns;
		profile.looks += sample->looks;
	}
	memset(grouping->counted, 0, samples->functions.count * sizeof(*grouping->counted));
	for (size_t slot = 0; slot < by_frame.capacity; slot++) {
		const uint32_t *leaf = by_frame.entries[slot].key;

		for (uint32_t at = leaf ? *leaf : 0; at; at = samples->frames.items[at].caller) {
			uint32_t function = samples->frames.items[at].function;

			if (grouping->counted[function] != slot + 1)
				*map_at(&profile.ns, &function, sizeof(function)) +=
					by_frame.entries[slot].value;
			grouping->counted[function] = slot + 1;
		}
	}
	find_main_functions(samples, &by_frame, &profile);
	map_clear(&by_frame);
	return profile;
}

/* The outermost of one's main functions that the other lacks, or 0. */
static uint32_t own_function(const struct profile *one, const struct profile *other)
{
	vector_for_each(function, &one->main_functions)
		if (ABSENT_RATIO * profile_ns(other, *function) < other->total_ns)
			return *function;
	return 0;
}

/* Returns the group's index, which is `*count` less 1 for a new one. It takes over the profile. */
static size_t join_group(struct group *groups, size_t *count, struct profile profile)
{
	size_t index = 0;

	while (index < *count && own_function(&profile, &groups[index].profile) &&
	       own_function(&groups[index].profile, &profile))
		index++;
	if (index == *count && index < MAX_GROUPS)
		groups[(*count)++].profile = profile;
	else
		profile_free(&profile);
	return index;
}

static bool is_of(const struct grouping *grouping, uint32_t rank, uint32_t component)
{
	return grouping->components->of_rank[rank] == component;
}

/* Returns how many groups there are; 0 if too many for that to mean anything. */
static size_t form_groups(const struct grouping *grouping, uint32_t component, struct group *groups)
{
	size_t count = 0;
	size_t index = 0;

	for (uint32_t rank = 1; rank < grouping->lanes->model->ranks.count; rank++) {
		if (!is_of(grouping, rank, component))
			continue;

		struct profile profile = profile_of(grouping, grouping->lane_of_rank[rank]);

		if (profile.looks >= MIN_LOOKS)
			index = join_group(groups, &count, profile);
		else
			profile_free(&profile);
		if (index == MAX_GROUPS)
			return 0;
		grouping->group_of_rank[rank] = (uint8_t)index;
	}
	return count;
}

static void name_group(const struct grouping *grouping, struct group *group)
{
	struct component *component = &grouping->components->list.items[group->component];
	const char *function = grouping->samples->functions.items[group->function];

	component->name = format_text("%s:%s", component->program, function);
	component->is_group = true;
}

/* Its outermost main function that no other group has; or else that the next one lacks. */
static uint32_t telling_function(const struct group *groups, size_t count, size_t index)
{
	vector_for_each(function, &groups[index].profile.main_functions) {
		size_t sharers = 0;

		for (const struct group *other = groups; other < groups + count; other++)
			sharers += ABSENT_RATIO * profile_ns(&other->profile, *function) >=
				   other->profile.total_ns;
		if (sharers == 1)
			return *function;
	}
	return own_function(&groups[index].profile, &groups[(index + 1) % count].profile);
}

static void part_component(const struct grouping *grouping, uint32_t component,
			   struct group *groups, size_t count)
{
	struct components *components = grouping->components;
	struct component whole = components->list.items[component];

	free(whole.name);
	for (size_t index = 0; index < count; index++) {
		groups[index].component = index ? (uint32_t)components->list.count : component;
		if (index)
			*vector_push(&components->list) = whole;
		groups[index].function = telling_function(groups, count, index);
		name_group(grouping, &groups[index]);
	}
	for (uint32_t rank = 1; rank < grouping->lanes->model->ranks.count; rank++)
		if (is_of(grouping, rank, component))
			components->of_rank[rank] = groups[grouping->group_of_rank[rank]].component;
}

static void find_groups(const struct grouping *grouping, uint32_t component)
{
	struct group groups[MAX_GROUPS] = {0};
	size_t count = form_groups(grouping, component, groups);

	if (count > 1)
		part_component(grouping, component, groups, count);
	for (size_t index = 0; index < MAX_GROUPS; index++)
		profile_free(&groups[index].profile);
}

static void find_programs(const struct grouping *grouping)
{
	struct components *components = grouping->components;
	const struct lanes *lanes = grouping->lanes;
	AUTO_FREE int64_t *launch_ns = allocate(lanes->launch_count + 1, sizeof(*launch_ns));
	struct map numbers = {0};

	for (uint32_t index = 1; index < lanes->list.count; index++) {
		const struct lane *lane = &lanes->list.items[index];

		if (lane->launch && !grouping->lane_of_rank[lane->thread.rank])
			grouping->lane_of_rank[lane->thread.rank] = index;
		if (lane->launch)
			launch_ns[lane->launch] =
				most(launch_ns[lane->launch], span_ns(lane->thread.active));
		if (!components->launch || launch_ns[lane->launch] > launch_ns[components->launch])
			components->launch = lane->launch;
	}
	for (uint32_t rank = 1; rank < lanes->model->ranks.count; rank++) {
		const struct lane *lane = &lanes->list.items[grouping->lane_of_rank[rank]];

		if (!lane->launch)
			continue;

		const char *program = lanes->model->processes.items[lane->thread.process].program;
		AUTO_FREE char *key = format_text("%u %s", lane->launch, program ?: "");
		int64_t *number = map_at(&numbers, key, strlen(key));

		if (!*number) {
			*number = (int64_t)components->list.count;
			*vector_push(&components->list) = (struct component){
				copy_text(program ?: ""), program ?: "", lane->launch, 0, false};
		}
		components->of_rank[rank] = (uint32_t)*number;
		components->list.items[*number].size++;
	}
	map_clear(&numbers);
}

void components_find(struct components *components, const struct lanes *lanes,
		     const struct work_samples *samples)
{
	size_t ranks = lanes->model->ranks.count;
	AUTO_FREE uint32_t *lane_of_rank = allocate(ranks, sizeof(*lane_of_rank));
	AUTO_FREE uint8_t *group_of_rank = allocate(ranks, sizeof(*group_of_rank));
	AUTO_FREE size_t *counted = allocate(samples->functions.count, sizeof(*counted));
	struct grouping grouping = {components,	  lanes,	 samples,
				    lane_of_rank, group_of_rank, counted};

	*components = (struct components){.of_rank = allocate(ranks, sizeof(uint32_t))};
	*vector_push(&components->list) = (struct component){0};
	find_programs(&grouping);

	uint32_t programs = (uint32_t)components->list.count;

	for (uint32_t program = 1; samples->list.count && program < programs; program++)
		if (components->list.items[program].size > 1)
			find_groups(&grouping, program);
	vector_for_each(component, &components->list)
		component->size = 0;
	for (uint32_t rank = 1; rank < ranks; rank++)
		components->list.items[components->of_rank[rank]].size++;
}

void components_free(struct components *components)
{
	vector_for_each(component, &components->list)
		free(component->name);
	free(components->list.items);
	free(components->of_rank);
}

uint32_t components_named(const struct components *components, const char *name)
{
	for (uint32_t index = 1; index < components->list.count; index++)
		if (components->list.items[index].launch == components->launch &&
		    strcmp(components->list.items[index].name, name) == 0)
			return index;
	return 0;
}
