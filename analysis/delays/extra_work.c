#include "analysis/delays/extra_work.h"

#include <string.h>

#include "analysis/activity.h"

enum {
	/* Two things are alike if they have 1/4 in common. */
	LIKENESS_RATIO = 4,
	/* What a side does is known from about 20 samples. */
	MIN_SAMPLED_NS = 200 * 1000 * 1000,
};

struct event_sums {
	int64_t *by_name; /* of the innermost range, or else of the call */
	int64_t by_doing[DOINGS];
};

/* Without its kernels' waits, since no call of MPI's tells those from work. */
static span_set time_of(const struct analysis *analysis, uint32_t rank, struct span within)
{
	const struct model *model = &analysis->model;
	const struct rank *own = &model->ranks.items[rank];
	span_set waits = waits_of_kernels(&analysis->waits, model, own->main_thread);
	span_set spans = {0};

	within = span_common(model->threads.items[own->main_thread].active, within);
	span_set_for_each(recorded, &own->recorded, within)
		span_set_gather_rest(&spans, &waits, span_common(*recorded, within));
	free(waits.items);
	return spans;
}

/* Adds a rank's time outside waits. */
static void add_events(const struct analysis *analysis, const struct profile_part *part,
		       struct event_sums *sums)
{
	const struct model *model = &analysis->model;
	struct activity_reader reader = {.model = model, .thread = part->thread};
	int sign = part->weight > 0 ? 1 : -1;
	struct activity now;

	vector_for_each(span, &part->spans) {
		for (struct span rest = *span; activity_next(&reader, &rest, &now);) {
			bool is_mpi = model_is_mpi(model, now.call);
			uint32_t event = is_mpi || !now.range ? now.call : now.range;
			int64_t ns = span_ns(now.span);

			if (is_mpi)
				ns -= waits_within_ns(&analysis->waits, reader.thread, now.span);
			sums->by_name[model->events[event].name] += sign * ns;
			sums->by_doing[doing_of_role(model_role(model, now.call))] += sign * ns;
		}
	}
	activity_reader_free(&reader);
}

static void add_side(profile_parts *parts, const struct analysis *analysis, const index_list *ranks,
		     struct span within, double sign)
{
	vector_for_each(rank, ranks)
		*vector_push(parts) = (struct profile_part){
			analysis->model.ranks.items[*rank].main_thread,
			time_of(analysis, *rank, within), sign / (double)ranks->count};
}

/* Events know the calls exactly, and samples know what no traced call shows. */
static void choose_doing(struct extra_work *extra, const int64_t *by_events)
{
	int64_t ns[DOINGS] = {[DOING_WORK] = extra->total_ns};

	for (enum doing doing = DOING_WORK + 1; doing < DOINGS; doing++) {
		int64_t sampled_ns = extra->profile.doing_ns[doing];

		ns[doing] =
			llabs(by_events[doing]) > llabs(sampled_ns) ? by_events[doing] : sampled_ns;
		ns[DOING_WORK] -= ns[doing];
	}
	for (enum doing doing = 0; doing < DOINGS; doing++)
		extra->doing = ns[doing] > ns[extra->doing] ? doing : extra->doing;
	extra->doing_ns = ns[extra->doing];
}

struct extra_work extra_work_find(struct analysis *analysis, const index_list *ranks,
				  const index_list *others, struct span within)
{
	const struct model *model = &analysis->model;
	AUTO_FREE int64_t *by_name = allocate(model->names->count, sizeof(*by_name));
	struct event_sums sums = {.by_name = by_name};
	profile_parts parts = {0};
	struct extra_work extra = {0};

	add_side(&parts, analysis, ranks, within, 1);
	add_side(&parts, analysis, others, within, -1);
	add_events(analysis, &parts.items[0], &sums);
	add_events(analysis, &parts.items[ranks->count], &sums);
	for (uint32_t name = 0; name < model->names->count; name++) {
		extra.name = by_name[name] > by_name[extra.name] ? name : extra.name;
		extra.total_ns += by_name[name];
	}
	extra.name_ns = by_name[extra.name];
	extra.profile = profile_find(model, &analysis->frames, &parts);
	choose_doing(&extra, sums.by_doing);
	profile_parts_free(&parts);
	return extra;
}

struct extra_work extra_work_of_pair(struct analysis *analysis, uint32_t rank, uint32_t other,
				     struct span within)
{
	return extra_work_find(analysis, &(index_list){&rank, 1, 1}, &(index_list){&other, 1, 1},
			       within);
}

void extra_work_free(struct extra_work *extra)
{
	profile_free(&extra->profile);
}

const struct place *extra_work_next_place(const struct extra_work *extra, const struct place *last)
{
	vector_for_each(place, &extra->profile.places)
		if ((!last || place > last) && place->doing == extra->doing &&
		    place_is_seen(place) && FUNCTION_RATIO * place->ns >= extra->doing_ns)
			return place;
	return NULL;
}

static bool has_much_of(const struct extra_work *extra, const struct place *sought)
{
	vector_for_each(place, &extra->profile.places)
		if (strcmp(place->frame->function, sought->frame->function) == 0 &&
		    LIKENESS_RATIO * place->ns >= extra->profile.places.items->ns)
			return true;
	return false;
}

bool extra_work_differs(const struct extra_work *one, const struct extra_work *other)
{
	const struct place *mine = extra_work_next_place(one, NULL);
	const struct place *theirs = extra_work_next_place(other, NULL);

	if (mine && theirs && place_is_sure(mine) && place_is_sure(theirs) &&
	    !has_much_of(one, theirs) && !has_much_of(other, mine))
		return true;
	return one->name && other->name && one->name != other->name &&
	       one->doing != DOING_NETWORK && other->doing != DOING_NETWORK &&
	       2 * one->name_ns > one->total_ns && 2 * other->name_ns > other->total_ns;
}

bool extra_work_is_other_job(const struct extra_work *extra)
{
	int64_t own_ns = 0;
	int64_t others_ns = 0;
	int64_t common_ns = 0;

	vector_for_each(place, &extra->profile.places) {
		own_ns += place->ns + place->taken_ns;
		others_ns += place->taken_ns;
		common_ns += least(place->ns + place->taken_ns, place->taken_ns);
	}
	return least(own_ns, others_ns) >= most(MIN_SAMPLED_NS, LIKENESS_RATIO * common_ns);
}
