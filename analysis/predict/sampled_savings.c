#include "analysis/predict/sampled_savings.h"

#include <math.h>
#include <string.h>

#include "common/hash.h"

enum level {
	LEVEL_PROGRAM,
	LEVEL_CALLS,
	LEVEL_LENGTH,
	LEVEL_LANE,
	LEVEL_STRETCH,
	LEVELS,
};

enum {
	LONG_STRETCH_NS = 100 * 1000 * 1000,
	/* Stretches below this hold next to no samples, so their lengths are not told apart. */
	SHORT_STRETCH_NS = 20 * 1000,
	CACHED_BRANCHES = 1024,
};

/* In standard errors. */
#define BEYOND_CHANCE 3.0

/* Values, weighted by their time. */
struct tally {
	double ns;
	double sum;
	double squares;
	double looks;
};

struct branch {
	uint32_t parent;
	uint32_t last_lane;
	uint32_t lanes; /* that have samples in it */
	bool stands_out;
	bool has_outlier; /* among its children */
	struct tally own;
	struct tally rest; /* of the children that do not stand out */
	double value;
	double error;
};

struct pooling {
	struct changes *changes;
	const struct subject *subject;
	const float *values;
	VECTOR(struct branch) branches; /* from 1; a parent comes before its children */
	struct map numbers;
	struct {
		uint64_t hash;
		uint32_t branch;
	} cache[CACHED_BRANCHES];
	/* Of the lane in hand. */
	uint32_t previous_name;
	size_t next_sample;
	double coverage;

	double added_ns; /* without signs */
	double error_ns;
};

static void tally_add(struct tally *tally, struct tally other)
{
	tally->ns += other.ns;
	tally->sum += other.sum;
	tally->squares += other.squares;
	tally->looks += other.looks;
}

static double tally_mean(struct tally tally)
{
	return tally.ns > 0 ? tally.sum / tally.ns : 0;
}

static double tally_variance(struct tally tally)
{
	double mean = tally_mean(tally);

	return tally.ns > 0 ? fmax(0, tally.squares / tally.ns - mean * mean) : 0;
}

/* Two for each doubling. */
static uint64_t length_class(int64_t ns)
{
	if (ns < SHORT_STRETCH_NS)
		return 0;

	int bits = 63 - __builtin_clzll((uint64_t)ns);

	return 2 * (uint64_t)bits + ((uint64_t)ns >> (bits - 1) & 1);
}

static uint32_t leaf_of(struct pooling *pooling, uint32_t lane, const struct stretch *stretch)
{
	const struct subject *subject = pooling->subject;
	uint32_t rank = subject->replay.lanes.list.items[lane].thread.rank;
	uint32_t name = subject->model->events[stretch->step].name;
	int64_t ns = span_ns(stretch->work);
	uint64_t keys[LEVELS] = {subject->components.of_rank[rank],
				 (uint64_t)pooling->previous_name << 32 | name, length_class(ns),
				 lane, ns >= LONG_STRETCH_NS ? stretch->slot : 0};
	uint64_t hash = hash_word(hash_word(keys[LEVEL_CALLS], keys[LEVEL_STRETCH]),
				  keys[LEVEL_LANE] << 32 | keys[LEVEL_LENGTH]);
	uint32_t branch = 0;

	pooling->previous_name = name;
	if (pooling->cache[hash % CACHED_BRANCHES].hash == hash)
		return pooling->cache[hash % CACHED_BRANCHES].branch;
	for (enum level level = 0; level < LEVELS; level++) {
		uint64_t key[] = {branch, keys[level]};
		int64_t *number = map_at(&pooling->numbers, key, sizeof(key));

		if (!*number) {
			*number = (int64_t)pooling->branches.count;
			*vector_push(&pooling->branches) = (struct branch){.parent = branch};
		}
		branch = (uint32_t)*number;
	}
	pooling->cache[hash % CACHED_BRANCHES].hash = hash;
	return pooling->cache[hash % CACHED_BRANCHES].branch = branch;
}

static void gather_stretch(void *state, uint32_t lane, const struct stretch *stretch)
{
	struct pooling *pooling = state;
	const struct work_samples *samples = &pooling->subject->samples;
	uint32_t leaf = leaf_of(pooling, lane, stretch);

	for (; pooling->next_sample < samples->of_lane[lane + 1].first &&
	       samples->list.items[pooling->next_sample].slot == stretch->slot;
	     pooling->next_sample++) {
		const struct work_sample *sample = &samples->list.items[pooling->next_sample];
		double value = pooling->values[pooling->next_sample];
		double ns =
			(double)sample->ns *
			(sample->is_blocked ? 1 : lane_samples_slowdown(&samples->of_lane[lane]));

		for (uint32_t at = leaf; at; at = pooling->branches.items[at].parent) {
			struct branch *branch = &pooling->branches.items[at];

			tally_add(&branch->own, (struct tally){ns, ns * value, ns * value * value,
							       sample->looks});
			branch->lanes += branch->last_lane != lane;
			branch->last_lane = lane;
		}
	}
}

static bool stands_out(struct tally own, struct tally all)
{
	double distance = fabs(tally_mean(own) - tally_mean(all));

	return own.looks > 0 && own.looks < all.looks && distance > 1e-6 &&
	       distance >
		       BEYOND_CHANCE * sqrt(tally_variance(all) * (1 / own.looks - 1 / all.looks));
}

/* Ranks are sampled at the same moments, so in lockstep more of them add nothing. */
static void estimate_from(struct branch *branch, struct tally tally, uint32_t lanes)
{
	branch->value = tally_mean(tally);
	branch->error = sqrt(tally_variance(tally) / fmax(1, tally.looks / fmax(1, lanes)));
}

static void estimate(struct pooling *pooling)
{
	struct branch *branches = pooling->branches.items;
	struct branch *end = branches + pooling->branches.count;

	for (struct branch *branch = branches + 1; branch < end; branch++) {
		struct branch *parent = &branches[branch->parent];

		branch->stands_out = !branch->parent || stands_out(branch->own, parent->own);
		parent->has_outlier |= branch->stands_out;
		if (!branch->stands_out)
			tally_add(&parent->rest, branch->own);
	}
	for (struct branch *branch = branches + 1; branch < end; branch++) {
		const struct branch *parent = &branches[branch->parent];

		branch->value = parent->value;
		branch->error = parent->error;
		if (branch->stands_out)
			estimate_from(branch, branch->own, branch->lanes);
		else if (parent->has_outlier && parent->rest.looks > 0)
			estimate_from(branch, parent->rest, parent->lanes);
	}
}

static void change_stretch(void *state, uint32_t lane, const struct stretch *stretch)
{
	struct pooling *pooling = state;
	uint32_t number = leaf_of(pooling, lane, stretch);
	const struct branch *leaf = &pooling->branches.items[number];
	double ns = pooling->coverage * (double)span_ns(stretch->work);

	if (leaf->value != 0)
		changes_add(pooling->changes, &pooling->subject->replay.lanes, stretch->slot,
			    ns * leaf->value);
	pooling->added_ns += ns * fabs(leaf->value);
	pooling->error_ns += ns * leaf->error;
}

/* With only one kind of samples, the rest of the time may be what the other would have seen. */
static double coverage_of(const struct work_samples *samples, uint32_t lane)
{
	const struct lane_samples *own = &samples->of_lane[lane];

	if (samples->has_running && samples->has_blocked)
		return 1;
	return fmin(1, ((double)own->running_ns * lane_samples_slowdown(own) +
			(double)own->blocked_ns) /
			       (double)most(1, own->work_ns));
}

static void visit_lanes(struct pooling *pooling, stretch_visitor *visit)
{
	const struct lanes *lanes = &pooling->subject->replay.lanes;

	for (uint32_t lane = 1; lane < lanes->list.count; lane++) {
		pooling->previous_name = 0;
		pooling->next_sample = pooling->subject->samples.of_lane[lane].first;
		pooling->coverage = coverage_of(&pooling->subject->samples, lane);
		if (lanes->list.items[lane].launch)
			lanes_visit(lanes, lane, visit, pooling);
	}
}

double sampled_savings_apply(struct changes *changes, const struct subject *subject,
			     const float *values)
{
	struct pooling pooling = {.changes = changes, .subject = subject, .values = values};

	*vector_push(&pooling.branches) = (struct branch){0};
	visit_lanes(&pooling, gather_stretch);
	estimate(&pooling);
	visit_lanes(&pooling, change_stretch);
	free(pooling.branches.items);
	map_clear(&pooling.numbers);
	return pooling.added_ns > 0 ? pooling.error_ns / pooling.added_ns : 0;
}
