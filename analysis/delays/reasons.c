/* Finds why the ranks of a delay were late, and where in the code. */
#include <math.h>

#include "analysis/delays/advice.h"
#include "analysis/delays/late_kernel.h"
#include "analysis/delays/stretch.h"
#include "base/words.h"

enum {
	/* A reason must account for 1/4 of the worst victim's loss; of a mutual one, for 1/2. */
	EXPLAINING_RATIO = 4,
	MUTUAL_EXPLAINING_RATIO = 2,
	/* The samples of so many ranks stand for a side. */
	MAX_SIDE = 8,
	MAX_PLACES_TOLD = 3,
};

struct explaining {
	struct analysis *analysis;
	const struct model *model;
	const struct delay *delay;
	uint32_t other; /* whom the worst rank is compared with */
	int64_t loss_ns;
	struct extra_work extra;
	struct finding *finding;
};

static long long number_of(const struct explaining *in, uint32_t rank)
{
	return in->model->ranks.items[rank].number;
}

static bool is_on_side(const struct delay *delay, uint32_t rank, bool of_causes)
{
	if (delay->is_mutual)
		return false;
	if (of_causes)
		return delay->is_cause[rank] && !delay->lost_ns[rank];
	return !delay->is_cause[rank] && 2 * delay->lost_ns[rank] > delay->lost_ns[delay->victim];
}

/* `first`, and others from all over its side. */
static index_list choose_side(const struct explaining *in, uint32_t first, bool of_causes)
{
	index_list all = {0};
	index_list side = {0};

	for (uint32_t rank = 1; rank < in->model->ranks.count; rank++)
		if (rank != in->delay->cause && rank != in->other &&
		    is_on_side(in->delay, rank, of_causes))
			*vector_push(&all) = rank;
	*vector_push(&side) = first;
	for (size_t index = 0; index < all.count; index += 1 + all.count / MAX_SIDE)
		*vector_push(&side) = all.items[index];
	free(all.items);
	return side;
}

static const struct place *next_told(const struct extra_work *extra, const struct place *place,
				     int told)
{
	const struct place *next = extra_work_next_place(extra, place);

	return next && told < MAX_PLACES_TOLD && place_is_sure(next) ? next : NULL;
}

/* Whether several places have clearly more than the whole, as others have less. */
static bool places_exceed(const struct extra_work *extra, const struct place *place)
{
	int64_t ns = 0;
	int told = 0;

	for (; place; place = next_told(extra, place, ++told))
		ns += place->ns;
	return told > 1 && ns > extra->doing_ns + extra->doing_ns / 10;
}

/* "2 s in f (a.c:1), 0.5 s in g and 0.2 s in h" */
static char *places_words(const struct extra_work *extra, const struct place *first,
			  int64_t most_ns)
{
	char *words = copy_text("");
	const struct place *place = first;

	for (int told = 1; place; told++) {
		const struct place *next = next_told(extra, place, told);
		AUTO_FREE char *before = words;
		AUTO_FREE char *frame = place == first ? frame_words(place->frame)
						       : copy_text(place->frame->function);

		words = format_text("%s%s%s in %s", before,
				    place == first ? ""
				    : next	   ? ", "
						   : " and ",
				    words_duration(least(place->ns, most_ns)).text, frame);
		place = next;
	}
	return words;
}

/* These three give the finding its place, and return a sentence; or NULL if they know none. */

static char *place_by_kernels(const struct explaining *in)
{
	if (in->extra.doing != DOING_GPU)
		return NULL;
	return late_kernel_explain(in->analysis, in->delay, in->other, in->extra.doing_ns,
				   in->finding);
}

static char *place_by_samples(const struct explaining *in)
{
	const struct place *place = extra_work_next_place(&in->extra, NULL);

	/* Without CPU samples, a little sleep is all that is seen of much work. */
	if (!place || (!in->extra.profile.has_cpu_samples &&
		       EXPLAINING_RATIO * place->ns < in->extra.doing_ns))
		return NULL;

	bool exceed = places_exceed(&in->extra, place);
	AUTO_FREE char *places =
		places_words(&in->extra, place, exceed ? INT64_MAX : in->extra.doing_ns);

	finding_take_place(in->finding, place->frame, place->frame->line);
	if (exceed)
		return format_text(" It spent less elsewhere, and samples show an extra %s.",
				   places);
	return format_text(
		place_is_sure(place)
			? " Of that, samples show %s."
			: " Of that, a few samples show %s; a longer run would make that sure.",
		places);
}

static char *place_by_paths(const struct explaining *in)
{
	struct stretch stretch = stretch_find(in->analysis, in->delay->cause, in->other,
					      delay_span(in->analysis, in->delay));

	if (!stretch.to || FUNCTION_RATIO * stretch.ns < in->extra.doing_ns)
		return NULL;

	AUTO_FREE char *words = stretch_words(in->model, &stretch);

	if (stretch.caller && !stretch.may_leave)
		finding_take_place(in->finding, stretch.caller, 0);
	in->finding->cause_from_stack =
		findings_stack(&in->analysis->findings, stretch.from->stack_id);
	in->finding->cause_to_stack = findings_stack(&in->analysis->findings, stretch.to->stack_id);
	return format_text(" Of that, call paths show %s %s.",
			   words_duration(least(stretch.ns, in->extra.doing_ns)).text, words);
}

static char *place_words(const struct explaining *in)
{
	if (in->extra.doing == DOING_NETWORK)
		return copy_text("");
	return place_by_kernels(in) ?: place_by_samples(in) ?: place_by_paths(in)
		?: copy_text(in->extra.name ? "" : " No samples or call paths show where.");
}

/* "1.2 s more than rank 1 in range "solve"" */
static char *excess_words(const struct explaining *in, const struct extra_work *extra,
			  uint32_t other)
{
	static const char *const doings[DOINGS] = {"in its own code", "reading and writing",
						   "in Python's garbage collector",
						   "waiting for its GPU", "moving data"};
	enum role role = in->model->names->roles[extra->name];
	const char *name = names_fetch(in->model->names, extra->name).text;
	bool is_named = extra->name && (role_is_range(role) ? extra->doing == DOING_WORK
							    : doing_of_role(role) == extra->doing);
	AUTO_FREE char *what =
		!is_named ? copy_text(doings[extra->doing])
			  : format_text(role_is_range(role) ? "in range \"%s\"" : "in %s", name);

	return format_text("%s more than rank %lld %s",
			   words_duration(is_named ? extra->name_ns : extra->doing_ns).text,
			   number_of(in, other), what);
}

/* Where the worst rank was while its transfers with the other one stood still. */
static char *place_of_absence(const struct explaining *in)
{
	const struct waits *waits = &in->analysis->waits;
	uint32_t waiter = in->model->ranks.items[in->other].main_thread;
	struct profile_part part = {.thread = in->model->ranks.items[in->delay->cause].main_thread,
				    .weight = 1};
	struct span within = delay_span(in->analysis, in->delay);

	for (uint32_t at = waits->thread_first[waiter]; at < waits->thread_first[waiter + 1];
	     at++) {
		const struct wait *wait = &waits->list[at];

		if (wait->kind == WAIT_LATE_PROGRESS && wait->late_thread == part.thread)
			span_set_append(
				&part.spans,
				span_common(within, (struct span){wait->start, wait_end(wait)}));
	}

	struct profile profile =
		profile_find(in->model, &in->analysis->frames, &(profile_parts){&part, 1, 1});
	char *words =
		finding_take_main_place(in->finding, &profile, span_set_ns(&part.spans, ALL_TIME));

	profile_free(&profile);
	free(part.spans.items);
	return words;
}

/* Each of the next functions returns sentences, and sets the cause and the advice; or returns NULL
 * if that is not the reason. */

static char *by_lack_of_progress(const struct explaining *in)
{
	if (in->delay->kind != WAIT_LATE_PROGRESS)
		return NULL;

	AUTO_FREE char *place = place_of_absence(in);

	in->finding->cause = "no-progress";
	in->finding->advice = advice_for_progress(in->analysis, in->delay);
	return format_text(
		"Rank %lld had begun its part, but then stayed outside MPI, and the transfer "
		"stood still until it came back.%s",
		number_of(in, in->delay->cause), place);
}

static double harm_ns(const struct explaining *in, uint32_t rank)
{
	return (double)in->analysis->core_losses[rank].harm_ns[in->delay->phase];
}

static double running_ns(const struct explaining *in, uint32_t rank)
{
	return fmax(1, (double)analysis_busy_ns(in->analysis, rank, in->delay->phase) -
			       harm_ns(in, rank));
}

/* On a busy host all work is slowed alike, and more work is still the reason to be late. */
static char *by_rival(const struct explaining *in)
{
	uint32_t cause = in->delay->cause;
	double usual_ns = in->delay->is_mutual ? 0
					       : running_ns(in, cause) * harm_ns(in, in->other) /
							 running_ns(in, in->other);

	if (2 * (harm_ns(in, cause) - usual_ns) <= (double)in->loss_ns)
		return NULL;

	AUTO_FREE char *rival = core_rival_words(in->model, cause);

	in->finding->cause = "core";
	in->finding->advice = format_text("Give rank %lld a core to itself.", number_of(in, cause));
	return format_text("Rank %lld lost its core for %s%s.", number_of(in, cause),
			   words_duration(llround(harm_ns(in, cause))).text, rival);
}

static char *by_extra_work(const struct explaining *in)
{
	if (in->delay->is_mutual ||
	    most(in->extra.doing_ns, in->extra.name_ns) < in->loss_ns / EXPLAINING_RATIO)
		return NULL;

	AUTO_FREE char *excess = excess_words(in, &in->extra, in->other);
	AUTO_FREE char *place = place_words(in);

	in->finding->cause = doing_names[in->extra.doing];
	in->finding->advice =
		advice_for_extra_work(in->analysis, in->delay, &in->extra, in->finding);
	return format_text("Rank %lld spent %s.%s", number_of(in, in->delay->cause), excess, place);
}

/* Ranks with even sums may each have more of something else. */
static char *by_different_work(const struct explaining *in)
{
	const struct extra_work *extra = &in->extra;
	const struct place *place = extra->profile.places.items;
	int64_t sampled_ns = 0;

	for (enum doing doing = 0; doing < DOINGS; doing++)
		sampled_ns += extra->profile.doing_ns[doing];

	/* What a rank has more in all is an imbalance, and no part of these waits. */
	int64_t enough_ns = in->loss_ns / MUTUAL_EXPLAINING_RATIO + most(0, extra->total_ns);
	bool has_place = place && place_is_sure(place) &&
			 place->ns >= enough_ns + most(0, sampled_ns - most(0, extra->total_ns));

	if (!has_place &&
	    !(role_is_range(in->model->names->roles[extra->name]) && extra->name_ns >= enough_ns))
		return NULL;

	AUTO_FREE char *where =
		has_place ? frame_words(place->frame)
			  : format_text("range \"%s\"",
					names_fetch(in->model->names, extra->name).text);

	if (has_place)
		finding_take_place(in->finding, place->frame, place->frame->line);
	in->finding->cause = doing_names[has_place ? place->doing : DOING_WORK];
	in->finding->advice =
		model_same_program(in->model, in->delay->cause, in->other)
			? copy_text("Spread each part of the work evenly over the ranks, not "
				    "only their sum.")
			: advice_for_order(in->analysis, in->delay);
	return format_text(
		"They work at different times: rank %lld spent %s more than rank %lld in %s, "
		"and less elsewhere.",
		number_of(in, in->delay->cause),
		words_duration(has_place ? place->ns : extra->name_ns).text,
		number_of(in, in->other), where);
}

/* The times in which the worst rank fell behind the other: each from when either last waited. */
static span_set times_of_falling_behind(const struct explaining *in, uint32_t late, uint32_t waiter,
					int64_t *waited_ns)
{
	const struct waits *waits = &in->analysis->waits;
	struct span within = delay_span(in->analysis, in->delay);
	span_set spans = {0};

	for (uint32_t at = waits->thread_first[waiter]; at < waits->thread_first[waiter + 1];
	     at++) {
		const struct wait *wait = &waits->list[at];
		struct span span = {within.start, wait_end(wait)};

		if (wait->cause_thread != late || wait->kind == WAIT_LATE_PROGRESS)
			continue;

		const struct wait *its_last = waits_latest(waits, late, wait->start);

		if (its_last)
			span.start = wait_end(its_last);
		if (at > waits->thread_first[waiter])
			span.start = most(span.start, wait_end(wait - 1));
		span = span_common(span_common(span, within),
				   in->model->threads.items[late].active);
		if (span_ns(span))
			span_set_append(&spans, span);
		*waited_ns += span_overlap((struct span){wait->start, wait_end(wait)}, within);
	}
	return spans;
}

/* A load that moves from rank to rank is even in sum, and shows only at the times of being late. */
static char *place_of_turns(const struct explaining *in)
{
	uint32_t late = in->model->ranks.items[in->delay->cause].main_thread;
	uint32_t waiter = in->model->ranks.items[in->other].main_thread;
	int64_t waited_ns = 0;
	span_set spans = times_of_falling_behind(in, late, waiter, &waited_ns);
	struct profile_part parts[] = {{late, spans, 1}, {waiter, spans, -1}};
	struct profile profile =
		profile_find(in->model, &in->analysis->frames, &(profile_parts){parts, 2, 2});
	const struct place *place = profile.places.items;
	char *words = NULL;

	if (place && place_is_sure(place) && MUTUAL_EXPLAINING_RATIO * place->ns >= waited_ns) {
		AUTO_FREE char *where = frame_words(place->frame);

		finding_take_place(in->finding, place->frame, place->frame->line);
		words = format_text(
			" When rank %lld was late, it had spent %s more than rank %lld in %s.",
			number_of(in, in->delay->cause), words_duration(place->ns).text,
			number_of(in, in->other), where);
	}
	profile_free(&profile);
	free(spans.items);
	return words ?: copy_text("");
}

static char *by_order(const struct explaining *in)
{
	in->finding->advice = advice_for_order(in->analysis, in->delay);
	if (!in->delay->is_mutual)
		return copy_text("The work is about even, but is not done at the same time.");

	AUTO_FREE char *place = place_of_turns(in);

	return format_text("Now one rank is late, and now another.%s", place);
}

/* Where the worst cause is the worst victim too, the next worst one. */
static uint32_t other_rank(const struct model *model, const struct delay *delay)
{
	uint32_t other = 0;

	for (uint32_t rank = 1; rank < model->ranks.count; rank++)
		if (rank != delay->cause && delay->lost_ns[rank] > delay->lost_ns[other])
			other = rank;
	return other;
}

char *delay_explain(struct analysis *analysis, const struct delay *delay, struct finding *finding)
{
	struct explaining in = {.analysis = analysis,
				.model = &analysis->model,
				.delay = delay,
				.other = other_rank(&analysis->model, delay),
				.loss_ns = delay->lost_ns[delay->victim],
				.finding = finding};
	index_list causes = choose_side(&in, delay->cause, true);
	index_list victims = choose_side(&in, in.other, false);

	in.extra = extra_work_find(analysis, &causes, &victims, delay_span(analysis, delay));

	char *reason = by_rival(&in) ?: by_lack_of_progress(&in) ?: by_extra_work(&in)
		?: by_different_work(&in) ?: by_order(&in);

	extra_work_free(&in.extra);
	free(causes.items);
	free(victims.items);
	return reason;
}
