#include "analysis/predict/split.h"

#include <math.h>
#include <string.h>

#include "base/failure.h"

enum {
	MAX_RANKS = 100 * 1000 * 1000,
	MAX_PARTS = 10,
	MAX_REPLAYS = 24,
	/* How many splits are held against the bounds in one go. */
	MAX_CANDIDATES = 20000,
	MAX_PRIME_RANKS = 11,
};

/* Of the run's length. */
#define CLOSE_ENOUGH 0.003
#define WORTH_A_CHANGE 0.02

static bool is_part(const struct split *split, uint32_t component)
{
	const struct components *components = &split->subject->components;

	return component && components->list.items[component].launch == components->launch;
}

static size_t count_of(const struct split *split)
{
	return split->subject->components.list.count;
}

void split_begin(struct split *split, const struct subject *subject)
{
	size_t count = subject->components.list.count;

	*split = (struct split){.subject = subject,
				.growths = allocate(count, sizeof(*split->growths)),
				.ranks = allocate(count, sizeof(*split->ranks))};
	for (size_t index = 1; index < count; index++)
		split->ranks[index] = split->growths[index].ranks =
			subject->components.list.items[index].size;
}

void split_free(struct split *split)
{
	for (size_t index = 0; split->growths && index < count_of(split); index++)
		free(split->growths[index].points.items);
	vector_for_each(run, &split->runs)
		free(run->ranks);
	free(split->runs.items);
	free(split->best_path_ns);
	free(split->growths);
	free(split->ranks);
}

void split_note_run(struct split *split, const struct subject *run)
{
	const struct component *own = split->subject->components.list.items;
	int64_t *ranks = allocate(count_of(split), sizeof(*ranks));

	for (uint32_t index = 1; index < count_of(split); index++)
		ranks[index] = is_part(split, index)
				       ? run->components.list
						 .items[components_named(&run->components,
									 own[index].name)]
						 .size
				       : own[index].size;
	*vector_push(&split->runs) = (struct measured_split){ranks, run->replay.measured_ns};
}

/* Takes over `list`. */
static char *joined(char *list, const char *item, bool is_last)
{
	AUTO_FREE char *old = list;

	return old ? format_text("%s%s%s", old, is_last ? " and " : ", ", item) : copy_text(item);
}

static int refuse_name(const struct split *split, const char *name)
{
	AUTO_FREE char *known = NULL;

	for (uint32_t index = 1; index < count_of(split); index++)
		if (is_part(split, index))
			known = joined(known, split->subject->components.list.items[index].name,
				       false);
	return fail("the job has no component `%s`; it has %s", name, known);
}

int split_read(struct split *split, const char *text)
{
	AUTO_FREE char *copy = copy_text(text);
	AUTO_FREE bool *is_given = allocate(count_of(split), sizeof(*is_given));

	for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
		char *sign = strrchr(item, '=');
		char *end = NULL;
		long long ranks = sign ? strtoll(sign + 1, &end, 10) : 0;

		if (!sign || *end || ranks < 1 || ranks > MAX_RANKS)
			return fail(
				"--split takes PROGRAM=N,... with 1 rank or more for each, as in "
				"ocean=12,atmosphere=20; not `%s`",
				item);
		*sign = '\0';

		uint32_t component = components_named(&split->subject->components, item);

		if (!component)
			return refuse_name(split, item);
		if (is_given[component])
			return fail("--split names `%s` twice", item);
		is_given[component] = true;
		split->ranks[component] = ranks;
	}
	return 0;
}

bool split_is_unchanged(const struct split *split)
{
	for (size_t index = 1; index < count_of(split); index++)
		if (split->ranks[index] != split->growths[index].ranks)
			return false;
	return true;
}

void split_apply(const struct split *split, struct changes *changes)
{
	size_t count = split->subject->model->ranks.count;
	double *scales = allocate(count, sizeof(*scales));

	for (size_t rank = 0; rank < count; rank++) {
		uint32_t own = split->subject->components.of_rank[rank];

		scales[rank] = own ? growth_scale(&split->growths[own], split->ranks[own]) : 1;
	}
	free(changes->work_scales);
	changes->work_scales = scales;
	changes->scaled_times = split->subject->scaled_times;
}

char *split_words(const struct split *split)
{
	char *words = NULL;
	size_t left = 0;

	for (uint32_t index = 1; index < count_of(split); index++)
		left += split->ranks[index] != split->growths[index].ranks;
	for (uint32_t index = 1; index < count_of(split); index++) {
		long long ranks = split->ranks[index];

		if (ranks == split->growths[index].ranks)
			continue;

		AUTO_FREE char *item =
			format_text("%s %lld rank%s instead of %lld",
				    split->subject->components.list.items[index].name, ranks,
				    ranks == 1 ? "" : "s", (long long)split->growths[index].ranks);

		words = joined(words, item, --left == 0);
	}
	return words ?: copy_text("");
}

/* The ranks of each part that can change. */
struct choice {
	int64_t ranks[MAX_PARTS];
	double ns;
};

/* A critical path: its length is `fixed_ns`, and each part's work times that part's scale. */
struct bound {
	double fixed_ns;
	double work_ns[MAX_PARTS];
};

struct search {
	struct split *split;
	struct changes changes;
	uint32_t parts[MAX_PARTS];
	size_t part_count;
	int64_t total;
	struct bound bounds[MAX_REPLAYS];
	size_t bound_count;
};

static double part_scale(const struct search *search, size_t part, int64_t ranks)
{
	return growth_scale(&search->split->growths[search->parts[part]], ranks);
}

static void adopt(const struct search *search, const struct choice *choice)
{
	for (size_t part = 0; part < search->part_count; part++)
		search->split->ranks[search->parts[part]] = choice->ranks[part];
}

static void try_out(struct search *search, struct choice *choice)
{
	struct split *split = search->split;
	const struct subject *subject = split->subject;
	int64_t *path_ns = allocate(subject->model->ranks.count, sizeof(*path_ns));
	struct bound *bound = &search->bounds[search->bound_count++];

	adopt(search, choice);
	split_apply(split, &search->changes);
	choice->ns = bound->fixed_ns =
		(double)replay_length_ns(&subject->replay, &search->changes, path_ns);
	for (size_t part = 0; part < search->part_count; part++) {
		double ns = 0;

		for (size_t rank = 1; rank < subject->model->ranks.count; rank++)
			if (subject->components.of_rank[rank] == search->parts[part])
				ns += (double)path_ns[rank];
		bound->fixed_ns -= ns;
		bound->work_ns[part] = ns / part_scale(search, part, choice->ranks[part]);
	}
	if (!split->best_path_ns || choice->ns < (double)split->best_ns) {
		int64_t *worse_ns = split->best_path_ns;

		split->best_ns = llround(choice->ns);
		split->best_path_ns = path_ns;
		path_ns = worse_ns;
	}
	free(path_ns);
}

static double lower_bound_ns(const struct search *search, const struct choice *choice)
{
	double scales[MAX_PARTS];
	double longest_ns = 0;

	for (size_t part = 0; part < search->part_count; part++)
		scales[part] = part_scale(search, part, choice->ranks[part]);
	for (size_t index = 0; index < search->bound_count; index++) {
		double ns = search->bounds[index].fixed_ns;

		for (size_t part = 0; part < search->part_count; part++)
			ns += search->bounds[index].work_ns[part] * scales[part];
		longest_ns = fmax(longest_ns, ns);
	}
	return longest_ns;
}

static bool is_large_prime(int64_t ranks)
{
	for (int64_t factor = 2; factor * factor <= ranks; factor++)
		if (ranks % factor == 0)
			return false;
	return ranks > MAX_PRIME_RANKS;
}

/* A grid cannot be cut well for a large prime number of ranks, and a program that divides its own
 * ranks into groups may refuse to try, as GROMACS does. */
static bool can_be_run(const struct search *search, const struct choice *choice)
{
	for (size_t part = 0; part < search->part_count; part++) {
		const struct component *component =
			&search->split->subject->components.list.items[search->parts[part]];

		if (component->is_group && choice->ranks[part] != component->size &&
		    is_large_prime(choice->ranks[part]))
			return false;
	}
	return true;
}

/* The lowest of the splits in which each part but the last is within `reach` strides of `from`. */
static struct choice lowest_near(const struct search *search, struct choice from, int64_t reach,
				 int64_t stride)
{
	size_t last = search->part_count - 1;
	int64_t width = 2 * reach + 1;
	int64_t count = llround(pow((double)width, (double)last));
	struct choice best = from;

	for (int64_t number = 0; number < count; number++) {
		struct choice choice = {0};
		int64_t digits = number;
		int64_t fewest = choice.ranks[last] = search->total;

		for (size_t part = 0; part < last; part++, digits /= width) {
			choice.ranks[part] = from.ranks[part] + (digits % width - reach) * stride;
			choice.ranks[last] -= choice.ranks[part];
			fewest = least(fewest, least(choice.ranks[part], choice.ranks[last]));
		}
		if (fewest >= 1 && (choice.ns = lower_bound_ns(search, &choice)) < best.ns &&
		    can_be_run(search, &choice))
			best = choice;
	}
	return best;
}

/* Of all splits if they are few, and else on an ever finer grid. */
static struct choice lowest(const struct search *search, struct choice from)
{
	double width = pow(MAX_CANDIDATES, 1 / (double)(search->part_count - 1));
	int64_t reach = most(1, least(search->total, (int64_t)((width - 1) / 2)));

	from.ns = lower_bound_ns(search, &from);
	for (int64_t stride = (search->total + reach - 1) / reach; stride;) {
		struct choice next = lowest_near(search, from, reach, stride);

		if (next.ns >= from.ns)
			stride /= 2;
		from = next;
	}
	return from;
}

static int find_parts(struct search *search, struct choice *own)
{
	for (uint32_t index = 1; index < count_of(search->split); index++) {
		if (!is_part(search->split, index))
			continue;
		if (search->part_count == MAX_PARTS)
			return fail("the job has more than %d components; try splits with --split",
				    MAX_PARTS);
		search->total += own->ranks[search->part_count] =
			search->split->growths[index].ranks;
		search->parts[search->part_count++] = index;
	}
	if (search->part_count < 2)
		return fail("the job has one program, and its samples show no groups of ranks with "
			    "different work, so there is nothing to split");
	return 0;
}

int split_choose_best(struct split *split, const struct changes *changes, int64_t *gain_ns)
{
	struct search search = {.split = split,
				.changes = changes ? *changes : (struct changes){0}};
	struct choice own = {0};

	if (find_parts(&search, &own) < 0)
		return -1;
	try_out(&search, &own);

	struct choice best = own;

	while (search.bound_count < MAX_REPLAYS) {
		struct choice next = lowest(&search, best);

		if (next.ns >= best.ns * (1 - CLOSE_ENOUGH))
			break;
		try_out(&search, &next);
		best = next.ns < best.ns ? next : best;
	}
	free(search.changes.work_scales);
	if (best.ns > own.ns * (1 - WORTH_A_CHANGE))
		best = own;
	adopt(&search, &best);
	if (gain_ns)
		*gain_ns = llround(own.ns - best.ns);
	return 0;
}
