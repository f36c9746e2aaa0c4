#include "analysis/predict/growth.h"

#include <math.h>
#include <string.h>

#include "base/failure.h"
#include "base/words.h"

/* A scale that leaves a rank's calls, and none of its work. */
#define NO_WORK 1e-12

/* The run's length if, of its longest launch, only this component takes time. */
static double length_with(const struct subject *run, uint32_t component, double scale)
{
	const struct components *components = &run->components;
	size_t ranks = run->model->ranks.count;
	AUTO_FREE double *scales = allocate(ranks, sizeof(*scales));

	for (size_t rank = 0; rank < ranks; rank++) {
		uint32_t own = components->of_rank[rank];

		scales[rank] = components->list.items[own].launch != components->launch ? 1
			       : own == component					? scale
											: 0;
	}
	return (double)replay_length_ns(
		&run->replay,
		&(struct changes){.work_scales = scales, .scaled_times = run->scaled_times}, NULL);
}

static void add_point(struct growth *growth, int64_t ranks, double ns)
{
	size_t at = COUNT_LEADING(index, growth->points.count,
				  growth->points.items[index].ranks < ranks);

	if (at == growth->points.count || growth->points.items[at].ranks != ranks) {
		vector_push(&growth->points);
		memmove(growth->points.items + at + 1, growth->points.items + at,
			(growth->points.count - 1 - at) * sizeof(*growth->points.items));
		growth->points.items[at] = (struct growth_point){ranks, 0, 0};
	}

	struct growth_point *point = &growth->points.items[at];

	point->ns += (ns - point->ns) / ++point->runs;
}

static int check_same_components(const struct components *one, const struct components *other)
{
	vector_for_each(component, &one->list)
		if (component->launch == one->launch && !components_named(other, component->name))
			return fail("only one of the two runs has `%s`; give runs of the same job",
				    component->name);
	return 0;
}

int growths_measure(struct growth *growths, const struct subject *base, const struct subject *run)
{
	const struct components *components = &run->components;

	if (check_same_components(components, &base->components) < 0 ||
	    check_same_components(&base->components, components) < 0)
		return -1;

	double fixed_ns = length_with(run, 0, 0);

	for (uint32_t index = 1; index < components->list.count; index++) {
		const struct component *component = &components->list.items[index];

		if (component->launch != components->launch)
			continue;

		struct growth *growth =
			&growths[components_named(&base->components, component->name)];
		double ns = fmax(1, length_with(run, index, 1) - fixed_ns);

		add_point(growth, component->size, ns);
		if (run == base) {
			growth->own_ns = ns;
			growth->calls_ns = fmax(0, length_with(run, index, NO_WORK) - fixed_ns);
		}
	}
	return 0;
}

static double per_rank(struct growth_point point)
{
	return 1 / (double)point.ranks;
}

/* The part that divides among the ranks, beyond the measured sizes. Noise must not promise more
 * than linear scaling there. */
static double parallel_ns(const struct growth *growth, struct growth_point from)
{
	struct growth_point first = growth->points.items[0];
	struct growth_point last = growth->points.items[growth->points.count - 1];

	return fmax(0, fmin(from.ns / per_rank(from),
			    (first.ns - last.ns) / (per_rank(first) - per_rank(last))));
}

static double time_at(const struct growth *growth, int64_t ranks)
{
	const struct growth_point *points = growth->points.items;
	size_t count = growth->points.count;
	size_t above = COUNT_LEADING(index, count, points[index].ranks < ranks);

	/* Noise must not promise that fewer ranks would do as well. */
	if (!above)
		return points->ns * (double)points->ranks / (double)ranks;

	struct growth_point from = points[above - 1];
	double slope = above < count ? (from.ns - points[above].ns) /
					       (per_rank(from) - per_rank(points[above]))
				     : parallel_ns(growth, from);

	return from.ns + slope * (1 / (double)ranks - per_rank(from));
}

double growth_scale(const struct growth *growth, int64_t ranks)
{
	if (!growth_is_fitted(growth))
		return (double)growth->ranks / (double)ranks;

	/* Relative to the fit, so that the same ranks give the same run. */
	double ns = growth->own_ns * time_at(growth, ranks) / time_at(growth, growth->ranks);

	return fmax(NO_WORK, (ns - growth->calls_ns) / fmax(1, growth->own_ns - growth->calls_ns));
}

double growth_stretch(const struct growth *growth, int64_t ranks)
{
	double nearest = fabs(log((double)ranks / (double)growth->ranks));

	vector_for_each(point, &growth->points)
		nearest = fmin(nearest, fabs(log((double)ranks / (double)point->ranks)));
	return exp(nearest);
}

char *growth_words(const struct growth *growth, const char *name)
{
	if (!growth_is_fitted(growth))
		return format_text(
			"The work of %s scales linearly with its ranks, as if it had no "
			"serial part. --with a run that gives it other ranks measures that.",
			name);

	struct growth_point last = growth->points.items[growth->points.count - 1];
	double shared_ns = parallel_ns(growth, last);

	return format_text("By itself, %s takes about %s + %s / ranks, as measured on %lld to %lld "
			   "ranks.",
			   name, words_duration(llround(last.ns - shared_ns * per_rank(last))).text,
			   words_duration(llround(shared_ns)).text,
			   (long long)growth->points.items->ranks, (long long)last.ranks);
}
