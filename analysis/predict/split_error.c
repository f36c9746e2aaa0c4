#include "analysis/predict/split_error.h"

#include <math.h>

/* Work goes as ranks to the power of -1, give or take this: serial parts, halos and caches. */
#define DOUBT_OF_EXPONENT 0.1
/* Start-up and shut-down stay as they are, but so much of their work may scale after all. */
#define DOUBT_OF_EDGES 0.5

/* The logarithm of the largest factor between two splits' ranks. */
static double distance(const struct split *split, const int64_t *ranks, const int64_t *others)
{
	double largest = 0;

	for (size_t index = 1; index < split->subject->components.list.count; index++)
		largest = fmax(largest, fabs(log((double)ranks[index] / (double)others[index])));
	return largest;
}

static double missed_ns(const struct split *split, const struct measured_split *run)
{
	const struct replay *replay = &split->subject->replay;
	struct split other = *split;
	struct changes changes = {0};

	other.ranks = run->ranks;
	split_apply(&other, &changes);

	int64_t gain_ns = replay_gain_ns(replay, &changes);

	changes_free(&changes, &replay->lanes);
	return (double)(run->ns - (replay->measured_ns - gain_ns));
}

/* Each run, the replayed one too, weighs by the inverse of its distance. A miss is in doubt as far
 * as the split is from the nearest run. */
static struct split_error error_by_runs(const struct split *split)
{
	const struct components *components = &split->subject->components;
	AUTO_FREE int64_t *own = allocate(components->list.count, sizeof(*own));

	for (size_t index = 1; index < components->list.count; index++)
		own[index] = components->list.items[index].size;

	double nearest = distance(split, split->ranks, own);
	double weights = 1 / nearest;
	double sum_ns = 0;
	double steepest_ns = 0;

	vector_for_each(run, &split->runs) {
		double away = fmax(1e-9, distance(split, split->ranks, run->ranks));
		double ns = missed_ns(split, run);

		nearest = fmin(nearest, away);
		weights += 1 / away;
		sum_ns += ns / away;
		steepest_ns =
			fmax(steepest_ns, fabs(ns) / fmax(M_LN2, distance(split, own, run->ranks)));
	}
	return (struct split_error){sum_ns / weights, steepest_ns * nearest};
}

/* The work of a component's ranks. */
struct works {
	double path_ns;	 /* in the main loop, on the critical path, as scaled */
	double loop_ns;	 /* in the main loop, summed, as scaled */
	int64_t edge_ns; /* outside it, on the rank with the least: no more can have been divided */
};

static void add_lane(const struct split *split, const struct changes *changes, uint32_t lane,
		     struct works *works)
{
	const struct lanes *lanes = &split->subject->replay.lanes;
	uint32_t rank = lanes->list.items[lane].thread.rank;
	int64_t edge_ns = 0;

	stretch_for_each(stretch, lanes, lane) {
		int64_t ns = changes_length_ns(changes, stretch->work, stretch->slot);
		int64_t loop_ns = changes_part_ns(ns, stretch->work, changes->scaled_times[rank]);

		works->loop_ns += changes->work_scales[rank] * (double)loop_ns;
		edge_ns += ns - loop_ns;
	}
	works->edge_ns = least(works->edge_ns, edge_ns);
}

static struct works works_of(const struct split *split, uint32_t component,
			     const struct changes *changes, const int64_t *path_work_ns)
{
	const struct lanes *lanes = &split->subject->replay.lanes;
	const uint32_t *of_rank = split->subject->components.of_rank;
	struct works works = {.edge_ns = INT64_MAX};

	for (uint32_t lane = 1; lane < lanes->list.count; lane++)
		if (lanes->list.items[lane].launch &&
		    of_rank[lanes->list.items[lane].thread.rank] == component)
			add_lane(split, changes, lane, &works);
	for (size_t rank = 1; rank < lanes->model->ranks.count; rank++)
		if (of_rank[rank] == component)
			works.path_ns += (double)path_work_ns[rank];
	return works;
}

struct split_error split_error_of(const struct split *split, const struct changes *changes,
				  const int64_t *path_work_ns)
{
	struct split_error error = error_by_runs(split);
	double scaling_ns = 0;
	double imbalance_ns = 0;
	double edge_ns = 0;

	for (uint32_t index = 1; index < split->subject->components.list.count; index++) {
		const struct growth *growth = &split->growths[index];
		double stretch = growth_stretch(growth, split->ranks[index]);

		if (stretch == 1)
			continue;

		struct works works = works_of(split, index, changes, path_work_ns);
		double change = split->ranks[index] < growth->ranks ? stretch - 1 : 1 - 1 / stretch;

		scaling_ns += works.path_ns * (pow(stretch, DOUBT_OF_EXPONENT) - 1);
		/* Other ranks cut the work anew, so its imbalance may vanish or double. */
		imbalance_ns += fmax(0, works.path_ns - works.loop_ns / (double)growth->ranks);
		edge_ns = fmax(edge_ns, DOUBT_OF_EDGES * change * (double)works.edge_ns);
	}
	error.doubt_ns = hypot(hypot(error.doubt_ns, scaling_ns), hypot(imbalance_ns, edge_ns));
	return error;
}
