/* Periods nest: a solver's iterations lie within the step, and the steps between two outputs. The
 * choice starts at the longest period, and moves inwards for as long as what it has is only so many
 * rounds of a shorter one, with a little more now and then. */
#include "analysis/iterations/choice.h"

#include "analysis/iterations/levels.h"
#include "analysis/iterations/nesting.h"
#include "analysis/iterations/quantiles.h"
#include "analysis/iterations/ranges.h"
#include "analysis/iterations/regimes.h"

enum {
	MAX_STAGES = 4, /* of a step, as in a Runge-Kutta method */
	MAX_TINY_PERCENT = 25,
	MAX_SHORT_PERCENT = 8,
	MANY_NEW_TOKENS = 8, /* more than output makes, and fewer than a loss and an optimizer */
	MIN_COVERED_PERCENT = 15,
	/* A solver has a short body, and is called often. */
	MAX_SOLVER_TOKENS = 32,
	MIN_CYCLE_TOKENS = 64, /* of a multigrid solver */
	MIN_SOLVES = 10,
	MAX_RARE_SOLVE_ITERATIONS = 20,
};

static bool is_fixed(const struct nesting *nesting)
{
	return nesting->fixed_percent >= 70;
}

/* Messages change their size when particles are sorted or a mesh is refined, which is done between
 * steps. */
static bool is_rebuilt(const struct nesting *nesting)
{
	return nesting->resized_percent >= 20;
}

/* Coupled programs exchange their fields every few steps. */
static bool is_coupling_period(const struct nesting *nesting)
{
	return nesting->coupled_percent >= 70 && nesting->alone_percent >= 25 &&
	       nesting->usual_work_percent >= 60 && nesting->usual.is_exact;
}

/* With as many inner rounds each time: a solver that never converges, or the layers of a network.
 */
static bool has_large_extras(const struct nesting *nesting)
{
	int64_t length = (int64_t)stretch_length(nesting->usual.stretch);

	if (nesting->extra_tokens > nesting->repeats * most(length, 4))
		return true;
	if (nesting->usual_work_percent < 60 && nesting->new_tokens >= MANY_NEW_TOKENS)
		return true;
	if (nesting->usual_work_percent < 50 && 2 * nesting->extra_tokens >= 3 * most(length, 4))
		return true;
	return length <= MAX_SOLVER_TOKENS && nesting->outer_count >= MIN_SOLVES &&
	       nesting->extra_tokens >= 10 * most(length, 4);
}

/* With a varying number of them. A solver goes on until it converges, and much else follows. But
 * a run of tokens may also recur by chance, or a program write its output at set times. */
static bool is_solver(const struct nesting *nesting)
{
	int64_t length = (int64_t)stretch_length(nesting->usual.stretch);

	if (nesting->outer_count < MIN_SOLVES && nesting->repeats > MAX_RARE_SOLVE_ITERATIONS)
		return false;
	if (length >= MIN_CYCLE_TOKENS || !nesting->usual.is_exact)
		return nesting->seam_percent >= 110 || nesting->usual_work_percent < 70;
	if (nesting->extra_tokens <= 0)
		return false;
	/* Every other step may do more, as when particles are sorted that often. */
	if (nesting->repeats <= 2 && 2 * nesting->extra_tokens < length)
		return false;
	return nesting->extra_tokens >= 2 * length || nesting->usual_work_percent < 50 ||
	       length < 4 || (nesting->repeats > 2 && nesting->steady_percent < 70);
}

static bool is_ragged(const struct level *level)
{
	return 100 * level->tiny_count > MAX_TINY_PERCENT * (level->count - 1);
}

static bool is_even(const struct level *level)
{
	return 100 * level->short_count <= MAX_SHORT_PERCENT * (level->count - 1);
}

/* Of markers with the same period, the best misses no step and marks none twice. One that goes by
 * time may err on other ranks. */
static int64_t merit(const struct level *level)
{
	int64_t count = (int64_t)level->count;

	return count - 5 * (int64_t)level->short_count -
	       (level->marker.min_work_ns ? count / 30 : 0);
}

static bool is_better(const struct level *level, const struct level *other)
{
	bool is_plain = !level->marker.min_work_ns && !level->marker.is_cycle;
	bool is_other_plain = !other->marker.min_work_ns && !other->marker.is_cycle;

	if (llabs((int64_t)level->count - (int64_t)other->count) > EDGE_MARKS)
		return merit(level) > merit(other);
	if (is_plain != is_other_plain)
		return is_plain;
	return level->count > other->count ? 3 * level->votes >= other->votes
					   : 3 * other->votes < level->votes;
}

static bool are_steps(const struct nesting *nesting, const struct level *inner,
		      const struct level *outer, int outer_uniform_percent)
{
	if (nesting->repeats && nesting->usual_work_percent < 10)
		return false;
	if (nesting->repeats <= 1 && is_fixed(nesting))
		return is_better(inner, outer) && 8 * inner->usual.work_ns >= outer->usual.work_ns;
	if (is_fixed(nesting) && is_coupling_period(nesting))
		return true;
	if (outer_uniform_percent >= 50 && nesting->uniform_percent < 25)
		return false;
	if (is_even(inner) && is_rebuilt(nesting))
		return true;
	/* Rounds that differ in nothing but their time are steps, of which some are slow. */
	if (outer->marker.min_work_ns && !inner->marker.min_work_ns && is_even(inner) &&
	    nesting->usual.is_exact && !nesting->extra_tokens &&
	    stretch_length(nesting->usual.stretch) > 1)
		return true;
	if (is_fixed(nesting))
		return nesting->repeats > MAX_STAGES && !has_large_extras(nesting) &&
		       (is_even(inner) || !nesting->usual.is_exact);
	/* A bare likeness of rounds needs the support of many markers. */
	if (!nesting->usual.is_exact && 2 * inner->votes < outer->votes && !inner->marker.is_cycle)
		return false;
	return (is_even(inner) || (nesting->repeats > 2 && inner->votes > 2 * outer->votes)) &&
	       !is_solver(nesting);
}

/* Goes by the work of the main level's like rounds, not by its extent: calls that start-up also
 * makes stretch that over all the work between the two. */
static bool is_within(const struct sequence *sequence, const struct level *level,
		      const struct level *loop)
{
	struct stretch shared = {most((int64_t)level->extent.first, (int64_t)loop->extent.first),
				 least((int64_t)level->extent.end, (int64_t)loop->extent.end)};

	return shared.first < shared.end &&
	       2 * sequence_work_ns(sequence, shared) >= loop->covered_ns &&
	       100 * level->covered_ns >= MIN_COVERED_PERCENT * loop->covered_ns;
}

static bool have_same_period(const struct level *one, const struct level *other)
{
	return 10 * llabs((int64_t)one->count - (int64_t)other->count) <= (int64_t)one->count ||
	       (are_near((int64_t)stretch_length(one->usual.stretch),
			 (int64_t)stretch_length(other->usual.stretch)) &&
		are_near(one->usual.work_ns, other->usual.work_ns));
}

/* A level of the loop that does the most work. A host that only feeds a GPU does little of its own,
 * so a loop with most of the calls and most of the GPU's work comes first. */
static struct level main_level(const level_list *levels, const struct sequence *sequence,
			       struct stretch window)
{
	struct level longest = {0};
	struct level busiest = {0};

	vector_for_each(level, levels) {
		if (is_ragged(level))
			continue;
		if (level->covered_ns >= longest.covered_ns)
			longest = *level;
		if (level->covered_places >= busiest.covered_places)
			busiest = *level;
	}
	if (2 * busiest.covered_places <= stretch_length(window) ||
	    is_within(sequence, &busiest, &longest))
		return longest;
	return 2 * sequence_gpu_ns(sequence, busiest.extent) > sequence_gpu_ns(sequence, window)
		       ? busiest
		       : longest;
}

/* Leaves the levels of the main loop, and the best one for each period. */
static void narrow(level_list *levels, const struct sequence *sequence, struct stretch window)
{
	AUTO_FREE bool *is_dropped = allocate(levels->count, sizeof(bool));
	struct level *items = levels->items;
	struct level loop = main_level(levels, sequence, window);
	size_t kept = 0;

	for (size_t index = 0; index < levels->count; index++) {
		is_dropped[index] =
			is_ragged(&items[index]) || !is_within(sequence, &items[index], &loop);
		for (size_t other = 0; !is_dropped[index] && other < index; other++)
			if (!is_dropped[other] && have_same_period(&items[other], &items[index]))
				is_dropped[is_better(&items[index], &items[other]) ? other
										   : index] = true;
	}
	for (size_t index = 0; index < levels->count; index++)
		if (!is_dropped[index])
			items[kept++] = items[index];
	levels->count = kept;
}

static const struct level *level_of_period(const level_list *levels,
					   const struct sequence *sequence, int64_t period_ns)
{
	const struct level *best = NULL;

	vector_for_each(level, levels) {
		int64_t own_ns = (sequence_start(sequence, level->extent.end) -
				  sequence_start(sequence, level->extent.first)) /
				 (int64_t)(level->count - 1);

		if (5 * llabs(own_ns - period_ns) <= period_ns && (!best || is_better(level, best)))
			best = level;
	}
	return best;
}

static const struct level *level_of_step(const level_list *levels, const struct sequence *sequence,
					 struct stretch window, struct marks *inner)
{
	AUTO_FREE uint32_t *places = allocate(stretch_length(window), sizeof(*places));
	struct marks outer = {places, 0};
	const struct level *step = &levels->items[levels->count - 1];

	marks_find(&outer, sequence, &step->marker, window);
	for (const struct level *next = step; next-- > levels->items;) {
		marks_find(inner, sequence, &next->marker, window);

		struct nesting nesting = nesting_of(sequence, inner, &outer);
		bool is_step =
			are_steps(&nesting, next, step, marks_uniform_percent(&outer, sequence));

		if (!is_step)
			continue;
		step = next;
		marks_find(&outer, sequence, &step->marker, window);
	}
	return step;
}

static struct marker marker_of_step(const struct sequence *sequence, struct stretch window,
				    int64_t period_ns, struct marks *marks)
{
	level_list levels = levels_find(sequence, window, marks);
	struct marker marker = {0};

	narrow(&levels, sequence, window);
	if (levels.count)
		marker = (level_of_period(&levels, sequence, period_ns)
				  ?: level_of_step(&levels, sequence, window, marks))
				 ->marker;
	free(levels.items);
	return marker;
}

/* Whether a regime's own marker has about the marks that were found there. An empty one has no say.
 */
static bool confirms(const struct sequence *sequence, const struct marker *own,
		     struct regime regime, struct marks *marks)
{
	if (!own->length)
		return true;
	marks_find(marks, sequence, own, regime.stretch);
	return llabs((int64_t)marks->count - regime.marks) <= EDGE_MARKS + regime.marks / 20;
}

/* The calls of one loop may also change as it goes. Its marker then serves for both parts. */
static struct marker marker_of_main_regime(const struct sequence *sequence, struct marker marker,
					   struct regimes regimes, int64_t period_ns,
					   struct marks *marks)
{
	struct marker step = marker_of_step(sequence, regimes.main.stretch, period_ns, marks);
	struct marker other = marker_of_step(sequence, regimes.other.stretch, period_ns, marks);

	return !step.length || (confirms(sequence, &step, regimes.main, marks) &&
				confirms(sequence, &other, regimes.other, marks))
		       ? marker
		       : step;
}

struct marker choose_marker(const struct sequence *sequence, struct stretch window,
			    int64_t period_ns, struct marks *marks)
{
	struct marker marker = ranges_find_marker(sequence, window);
	struct regimes regimes;

	if (marker.length)
		return marker;
	marker = marker_of_step(sequence, window, period_ns, marks);
	if (!marker.length)
		return marker;
	marks_find(marks, sequence, &marker, window);
	return regimes_find(&regimes, sequence, marks, window)
		       ? marker_of_main_regime(sequence, marker, regimes, period_ns, marks)
		       : marker;
}
