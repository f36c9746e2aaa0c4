#include "analysis/rank_waits.h"

#include <math.h>

/* A wait's start or end. */
struct change {
	int64_t time;
	int64_t waiters; /* 1 or -1 */
	double cost_ns;	 /* of a wait that had lasted from the first change to this one */
};

typedef VECTOR(struct change) change_list;

struct rank_waits {
	const struct model *model;
	change_list *changes; /* by rank; none unless several of its threads waited */
};

static int by_time(const void *left, const void *right)
{
	return order_of(((const struct change *)left)->time, ((const struct change *)right)->time);
}

static void add_up(change_list *changes, const span_set *recorded)
{
	int64_t waiters = 0;

	qsort(changes->items, changes->count, sizeof(*changes->items), by_time);
	for (struct change *at = changes->items + 1; at < changes->items + changes->count; at++) {
		int64_t ns = span_set_ns(recorded, (struct span){at[-1].time, at->time});

		waiters += at[-1].waiters;
		at->cost_ns = at[-1].cost_ns + (double)ns / (double)most(waiters, 1);
	}
}

struct rank_waits *rank_waits_new(const struct model *model, const struct waits *waits)
{
	struct rank_waits *all = allocate(1, sizeof(*all));
	AUTO_FREE uint32_t *waiting_threads = allocate(model->ranks.count, sizeof(uint32_t));
	const uint32_t *first = waits->thread_first;

	*all = (struct rank_waits){model, allocate(model->ranks.count, sizeof(change_list))};
	for (size_t thread = 0; thread < model->threads.count; thread++)
		waiting_threads[model->threads.items[thread].rank] +=
			first[thread] < first[thread + 1];
	for (size_t thread = 0; thread < model->threads.count; thread++) {
		uint32_t rank = model->threads.items[thread].rank;

		for (uint32_t at = first[thread];
		     waiting_threads[rank] > 1 && at < first[thread + 1]; at++) {
			*vector_push(&all->changes[rank]) =
				(struct change){waits->list[at].start, 1, 0};
			*vector_push(&all->changes[rank]) =
				(struct change){wait_end(&waits->list[at]), -1, 0};
		}
	}
	for (size_t rank = 0; rank < model->ranks.count; rank++)
		if (all->changes[rank].count)
			add_up(&all->changes[rank], &model->ranks.items[rank].recorded);
	return all;
}

void rank_waits_free(struct rank_waits *all)
{
	for (size_t rank = 0; rank < all->model->ranks.count; rank++)
		free(all->changes[rank].items);
	free(all->changes);
	free(all);
}

static double cost_until_ns(const change_list *changes, int64_t time)
{
	return changes->items[COUNT_LEADING(at, changes->count, changes->items[at].time < time)]
		.cost_ns;
}

int64_t rank_waits_cost_ns(const struct rank_waits *all, const struct wait *wait, int64_t part_ns)
{
	uint32_t rank = model_thread(all->model, wait->event)->rank;
	const change_list *changes = &all->changes[rank];
	struct span span = {wait->start, wait_end(wait)};
	double cost_ns =
		changes->count
			? cost_until_ns(changes, span.end) - cost_until_ns(changes, span.start)
			: (double)span_set_ns(&all->model->ranks.items[rank].recorded, span);

	return llround((double)part_ns * (cost_ns / (double)span_ns(span)));
}
