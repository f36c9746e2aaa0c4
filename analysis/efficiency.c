#include "analysis/efficiency.h"

#include <math.h>
#include <string.h>

#include "model/busy.h"
#include "model/totals.h"

static const struct thread *main_thread(const struct model *model, size_t rank)
{
	return &model->threads.items[model->ranks.items[rank].main_thread];
}

/* When some rank of this one's step was alive but not recorded. The ranks' windows need not be the
 * same, and what one did is no measure of another at such a time. */
static span_set unrecorded_time(const struct model *model, uint32_t first)
{
	span_set gaps = {0};

	for (uint32_t rank = first, end = model_step_end(model, first); rank < end; rank++) {
		const struct rank *own = &model->ranks.items[rank];

		if (main_thread(model, rank)->mpi_count)
			span_set_gather_rest(&gaps, &own->recorded, own->life);
	}
	span_set_sort(&gaps);
	return gaps;
}

/* Adds the rank's recorded time within the span, less the gaps. */
static void gather_shared(span_set *set, const span_set *rank, struct span within,
			  const span_set *gaps)
{
	span_set_for_each(recorded, rank, within)
		span_set_gather_rest(set, gaps, span_common(*recorded, within));
}

int efficiency_find_useful(const struct model *model, int64_t *useful_ns)
{
	struct busy busy = busy_by_rank(model);
	int result = 0;

	for (uint32_t rank = 1; rank < model->ranks.count;) {
		span_set gaps = unrecorded_time(model, rank);

		for (uint32_t end = model_step_end(model, rank); rank < end; rank++) {
			span_set *base = &busy.groups.items[rank].base;

			base->count = 0;
			gather_shared(base, &model->ranks.items[rank].recorded,
				      main_thread(model, rank)->active, &gaps);
		}
		free(gaps.items);
	}
	model_visit_events(model, busy_count, &busy);
	for (uint32_t rank = 1; result == 0 && rank < model->ranks.count; rank++) {
		int64_t mpi_ns = 0;

		result = busy_add_ns(&busy, rank, BUSY_MPI, &mpi_ns);
		useful_ns[rank] = span_set_ns(&busy.groups.items[rank].base, ALL_TIME) - mpi_ns;
	}
	busy_free(&busy);
	return result;
}

static double ratio(int64_t part, int64_t whole)
{
	return whole > 0 ? (double)part / (double)whole : 1;
}

/* What a rank's efficiencies are made of. */
struct rank_time {
	bool calls_mpi;
	struct span active;
	const span_set *recorded;
	int64_t useful_ns;
	int64_t ideal_end;
};

/* Of the ranks from `first` on that have its step, and this program unless that is NULL. */
static struct efficiency measure(const struct model *model, const struct rank_time *times,
				 const span_set *gaps, uint32_t first, const char *program)
{
	const struct rank *ranks = model->ranks.items;
	struct efficiency found = {.step = ranks[first].step, .program = program};
	struct span whole = {INT64_MAX, INT64_MIN};
	span_set recorded = {0};
	int64_t ideal_end = RECORD_NULL;
	int64_t useful_sum = 0;

	for (uint32_t rank = first; rank < model->ranks.count && ranks[rank].step == found.step;
	     rank++) {
		const struct rank_time *time = &times[rank];

		if (!time->calls_mpi || (program && strcmp(program, ranks[rank].program) != 0))
			continue;
		found.ranks++;
		useful_sum += time->useful_ns;
		found.max_useful_ns = most(found.max_useful_ns, time->useful_ns);
		whole.start = least(whole.start, time->active.start);
		whole.end = most(whole.end, time->active.end);
		ideal_end = most(ideal_end, time->ideal_end);
		gather_shared(&recorded, time->recorded, ALL_TIME, gaps);
	}
	span_set_sort(&recorded);
	found.runtime_ns = span_set_ns(&recorded, whole);
	free(recorded.items);
	found.mean_useful_ns = useful_sum / most(found.ranks, 1);
	found.parallel = ratio(found.mean_useful_ns, found.runtime_ns);
	found.load_balance = ratio(found.mean_useful_ns, found.max_useful_ns);
	found.communication = ratio(found.max_useful_ns, found.runtime_ns);
	found.ideal_ns = RECORD_NULL;
	found.serialisation = found.transfer = NAN;
	if (ideal_end == RECORD_NULL)
		return found;
	/* The replay ends sooner by the time that it saves in MPI. */
	found.ideal_ns =
		most(found.max_useful_ns, found.runtime_ns - most(0, whole.end - ideal_end));
	found.serialisation = ratio(found.max_useful_ns, found.ideal_ns);
	found.transfer = ratio(found.ideal_ns, found.runtime_ns);
	return found;
}

static bool is_covered(const efficiency_list *list, const struct rank *rank, bool by_program)
{
	for (size_t index = list->count; index-- > 0 && list->items[index].step == rank->step;) {
		const struct efficiency *row = &list->items[index];

		if (!by_program || (row->program && strcmp(row->program, rank->program) == 0))
			return true;
	}
	return false;
}

static const struct process *main_process(const struct model *model, size_t rank)
{
	return &model->processes.items[model->ranks.items[rank].main_process];
}

static efficiency_list find_all(const struct model *model, const struct rank_time *times,
				bool uses_totals)
{
	efficiency_list list = {0};
	efficiency_list kept = {0};
	span_set gaps = {0};

	for (uint32_t index = 1; index < model->ranks.count; index++) {
		const struct rank *rank = &model->ranks.items[index];

		if (index == 1 || rank[-1].step != rank->step) {
			free(gaps.items);
			/* Totals cannot be cut at another rank's pause. */
			gaps = uses_totals && main_process(model, index)->is_summed
				       ? (span_set){0}
				       : unrecorded_time(model, index);
		}
		if (!times[index].calls_mpi)
			continue;
		if (!is_covered(&list, rank, false))
			*vector_push(&list) = measure(model, times, &gaps, index, NULL);
		if (!is_covered(&list, rank, true))
			*vector_push(&list) = measure(model, times, &gaps, index, rank->program);
	}
	/* A step's only program says nothing new. */
	vector_for_each(row, &list)
		if (row->runtime_ns &&
		    (!row->program || row[-1].program || row[-1].ranks != row->ranks))
			*vector_push(&kept) = *row;
	free(gaps.items);
	free(list.items);
	return kept;
}

static struct rank_time *times_of_events(const struct model *model, const int64_t *useful_ns,
					 const int64_t *ideal_ends)
{
	struct rank_time *times = allocate(model->ranks.count, sizeof(*times));

	for (size_t index = 1; index < model->ranks.count; index++) {
		const struct rank *rank = &model->ranks.items[index];
		const struct thread *thread = main_thread(model, index);

		times[index] = (struct rank_time){
			thread->mpi_count, thread->active, &rank->recorded, useful_ns[index],
			ideal_ends ? ideal_ends[rank->main_thread] : RECORD_NULL};
	}
	return times;
}

efficiency_list efficiency_find(const struct model *model, const int64_t *useful_ns,
				const int64_t *ideal_ends)
{
	AUTO_FREE struct rank_time *times = times_of_events(model, useful_ns, ideal_ends);

	return find_all(model, times, false);
}

struct summing {
	const struct model *model;
	struct rank_time *times;
};

static void take_off_mpi(void *state, const struct scanned_time *time)
{
	const struct summing *summing = state;

	if (time->kind == BUSY_MPI)
		summing->times[summing->model->processes.items[time->process].rank].useful_ns -=
			time->ns;
}

/* That time was taken off as MPI's, but it lies outside the active span. */
static void give_back_edges(void *state, const struct scanned_total *total)
{
	const struct summing *summing = state;

	if (total->role == ROLE_INIT || total->role == ROLE_FINALIZE)
		summing->times[summing->model->threads.items[total->thread].rank].useful_ns +=
			total->total_ns;
}

int efficiency_find_by_totals(const struct model *model, const int64_t *useful_ns,
			      efficiency_list *list)
{
	AUTO_FREE struct rank_time *times = times_of_events(model, useful_ns, NULL);
	struct summing summing = {model, times};

	for (size_t rank = 1; rank < model->ranks.count; rank++) {
		const struct process *process = main_process(model, rank);

		if (process->is_summed)
			times[rank] = (struct rank_time){
				main_thread(model, rank)->summed_mpi_count, process->summed_active,
				&process->summed,
				span_set_ns(&process->summed, process->summed_active), RECORD_NULL};
	}
	if (model_scan_times(model, take_off_mpi, &summing) < 0 ||
	    model_scan_totals(model, give_back_edges, &summing) < 0)
		return -1;
	for (size_t rank = 1; rank < model->ranks.count; rank++)
		times[rank].useful_ns = most(0, times[rank].useful_ns);
	*list = find_all(model, times, true);
	return 0;
}
