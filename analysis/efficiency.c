#include "analysis/efficiency.h"

#include <string.h>

static const struct thread *main_thread(const struct model *model, size_t rank)
{
	return &model->threads.items[model->ranks.items[rank].main_thread];
}

int64_t efficiency_useful_ns(const struct model *model, const struct replayed *threads,
			     uint32_t rank)
{
	struct span active = main_thread(model, rank)->active;

	return most(0, active.end - active.start -
			       threads[model->ranks.items[rank].main_thread].mpi_ns);
}

static double ratio(int64_t part, int64_t whole)
{
	return whole > 0 ? (double)part / (double)whole : 1;
}

/* Of the ranks from `first` on that have its step, and this program unless that is NULL. */
static struct efficiency measure(const struct model *model, const struct replayed *threads,
				 uint32_t first, const char *program)
{
	const struct rank *ranks = model->ranks.items;
	struct efficiency found = {.step = ranks[first].step, .program = program};
	struct span whole = {INT64_MAX, INT64_MIN};
	int64_t ideal_end = INT64_MIN;
	int64_t useful_sum = 0;

	for (uint32_t rank = first; rank < model->ranks.count && ranks[rank].step == found.step;
	     rank++) {
		const struct thread *thread = main_thread(model, rank);
		int64_t useful = efficiency_useful_ns(model, threads, rank);

		if (!thread->mpi_count || (program && strcmp(program, ranks[rank].program) != 0))
			continue;
		found.ranks++;
		useful_sum += useful;
		found.max_useful_ns = most(found.max_useful_ns, useful);
		whole.start = least(whole.start, thread->active.start);
		whole.end = most(whole.end, thread->active.end);
		ideal_end = most(ideal_end, threads[ranks[rank].main_thread].ideal_end_ns);
	}
	found.runtime_ns = whole.end - whole.start;
	found.mean_useful_ns = useful_sum / most(found.ranks, 1);
	found.ideal_ns = ideal_end - whole.start;
	found.parallel = ratio(found.mean_useful_ns, found.runtime_ns);
	found.load_balance = ratio(found.mean_useful_ns, found.max_useful_ns);
	found.communication = ratio(found.max_useful_ns, found.runtime_ns);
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

efficiency_list efficiency_find(const struct model *model, const struct replayed *threads)
{
	efficiency_list list = {0};
	efficiency_list kept = {0};

	for (uint32_t index = 1; index < model->ranks.count; index++) {
		const struct rank *rank = &model->ranks.items[index];

		if (!main_thread(model, index)->mpi_count)
			continue;
		if (!is_covered(&list, rank, false))
			*vector_push(&list) = measure(model, threads, index, NULL);
		if (!is_covered(&list, rank, true))
			*vector_push(&list) = measure(model, threads, index, rank->program);
	}
	/* A step's only program says nothing new. */
	vector_for_each(row, &list)
		if (!row->program || row[-1].program || row[-1].ranks != row->ranks)
			*vector_push(&kept) = *row;
	free(list.items);
	return kept;
}
