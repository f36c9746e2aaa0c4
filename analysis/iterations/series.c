#include "analysis/iterations/series.h"

#include <math.h>
#include <string.h>

#include "analysis/iterations/quantiles.h"

enum {
	MIN_COMPARED_ITERATIONS = 5,
};

static void add_rank(struct series *series, const struct iterations *iterations, uint32_t rank)
{
	const struct loop *loop = &iterations->loops[rank];
	const struct span *active = &iterations->model->threads.items[loop->thread].active;

	if (!series->ranks.count) {
		series->iterations = allocate(loop->count, sizeof(struct span));
		series->count = loop->count;
		series->active = *active;
		memcpy(series->iterations, loop->iterations, loop->count * sizeof(struct span));
	}
	*vector_push(&series->ranks) = rank;
	series->count = loop->count < series->count ? loop->count : series->count;
	series->active = (struct span){least(series->active.start, active->start),
				       most(series->active.end, active->end)};
	for (size_t index = 0; index < series->count; index++) {
		struct span *own = &series->iterations[index];

		own->start = most(own->start, loop->iterations[index].start);
		own->end = most(own->end, loop->iterations[index].end);
	}
}

static void keep_within(struct series *series, struct span time)
{
	struct span *spans = series->iterations;
	size_t first = COUNT_LEADING(index, series->count, spans[index].start < time.start);
	size_t end = COUNT_LEADING(index, series->count, spans[index].end <= time.end);

	series->first_number = first;
	series->count = end > first ? end - first : 0;
	series->active = span_common(series->active, time);
	memmove(spans, spans + first, series->count * sizeof(*spans));
	series->warm_up_count = first ? 0 : iterations_warm_up(spans, series->count);
}

static void series_free(struct series *series)
{
	free(series->ranks.items);
	free(series->iterations);
}

series_list series_find(const struct iterations *iterations, const bool *is_chosen,
			struct span time)
{
	size_t ranks = iterations->model->ranks.count;
	AUTO_FREE size_t *numbers = allocate(ranks, sizeof(*numbers)); /* by leader, from 1 */
	series_list list = {0};
	size_t kept = 0;

	for (uint32_t rank = 1; rank < ranks; rank++) {
		size_t *number = &numbers[iterations->loops[rank].leader];

		if (!iterations->loops[rank].count || (is_chosen && !is_chosen[rank]))
			continue;
		if (!*number) {
			*vector_push(&list) = (struct series){0};
			*number = list.count;
		}
		add_rank(&list.items[*number - 1], iterations, rank);
	}
	vector_for_each(series, &list) {
		keep_within(series, time);
		if (series->count)
			list.items[kept++] = *series;
		else
			series_free(series);
	}
	list.count = kept;
	return list;
}

void series_list_free(series_list *list)
{
	vector_for_each(series, list)
		series_free(series);
	free(list->items);
}

int64_t series_quantile_ns(const struct series *series, size_t first, size_t end, int percent)
{
	AUTO_FREE int64_t *lengths_ns = allocate(end - first, sizeof(*lengths_ns));

	for (size_t index = first; index < end; index++)
		lengths_ns[index - first] = span_ns(series->iterations[index]);
	return quantile_of(lengths_ns, end - first, percent);
}

size_t series_fifth(const struct series *series, size_t fifth)
{
	return series->warm_up_count +
	       (series->count - series->warm_up_count) * fifth / SERIES_FIFTHS;
}

int64_t series_fifth_ns(const struct series *series, size_t fifth)
{
	return series_quantile_ns(series, series_fifth(series, fifth),
				  series_fifth(series, fifth + 1), 25);
}

static void add_length(struct run_length *length, const struct iterations *iterations,
		       const struct series *series)
{
	const struct model *model = iterations->model;
	uint32_t thread = iterations->loops[series->ranks.items[series->ranks.count / 2]].thread;
	struct span span = series_span(series);

	length->iterations += (int64_t)series->count;
	length->events += (int64_t)(model_events_before(model, thread, span.end) -
				    model_events_before(model, thread, span.start));
	length->all_events += (int64_t)model->threads.items[thread].event_count;
	for (size_t index = 0; index < series->count; index++)
		length->loop_ns += span_ns(series->iterations[index]);
}

struct run_length run_length_of(const struct iterations *iterations)
{
	const struct rank *ranks = iterations->model->ranks.items;
	series_list list = series_find(iterations, NULL, ALL_TIME);
	struct run_length length = {.span = {INT64_MAX, INT64_MIN}};
	const struct series *longest = NULL;

	vector_for_each(series, &list) {
		if (longest &&
		    ranks[*longest->ranks.items].step != ranks[*series->ranks.items].step) {
			add_length(&length, iterations, longest);
			longest = NULL;
		}
		longest = longest && longest->count >= series->count ? longest : series;
	}
	if (longest)
		add_length(&length, iterations, longest);
	for (size_t rank = 1; rank < iterations->model->ranks.count; rank++) {
		const struct loop *loop = &iterations->loops[rank];

		length.ranks += loop->count > 0;
		length.work_ns += loop->work_ns;
		if (loop->count)
			length.span = (struct span){least(length.span.start, loop->span.start),
						    most(length.span.end, loop->span.end)};
	}
	series_list_free(&list);
	return length;
}

/* Two runs may also have been cut at different periods, as when one has a single rank and so makes
 * few calls. So their iterations must be more alike than their whole loops are: in their calls, or
 * in their work if the ranks differ. */
bool run_lengths_differ(struct run_length one, struct run_length other)
{
	int64_t fewer = least(one.iterations, other.iterations);

	if (fewer < MIN_COMPARED_ITERATIONS ||
	    llabs(one.iterations - other.iterations) <= 1 + fewer / 50)
		return false;

	/* Iterations that one run's loop merely lacks at its edges are still in that run. */
	if (one.ranks == other.ranks &&
	    2 * llabs(other.all_events - one.all_events) < llabs(other.events - one.events))
		return false;

	double growth = log((double)other.iterations / (double)one.iterations);
	double work_growth = log((double)most(1, other.work_ns) / (double)most(1, one.work_ns));
	double event_growth = log((double)most(1, other.events) / (double)most(1, one.events));
	double evidence = one.ranks == other.ranks ? event_growth : work_growth;

	return fabs(evidence - growth) < fabs(evidence);
}
