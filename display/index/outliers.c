#include "display/index/outliers.h"

#include <math.h>

/* A difference is noticeable from this part of the median on, within these shares of the recorded
 * time. An outlier is also so many times further from the median than half of the ranks are. */
#define NOTICEABLE_OF_MEDIAN 0.15
#define LEAST_NOTICEABLE 0.002
#define MOST_NOTICEABLE 0.05
#define LEAST_MEDIAN_DISTANCES 6

enum {
	MIN_RANKS = 3,
};

struct norm {
	double median;
	double limit;
};

static int by_value(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) -
	       (*(const double *)left < *(const double *)right);
}

static double median_of(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), by_value);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double share_of(const struct time_split *split, bool is_of_gpu)
{
	return (double)(is_of_gpu ? split->lane_ns[RANK_GPU_BUSY] : sums_computing_ns(split)) /
	       (double)split->recorded_ns;
}

static struct norm norm_of(const struct time_split *splits, size_t ranks, bool is_of_gpu)
{
	AUTO_FREE double *values = allocate(ranks, sizeof(*values));
	size_t count = 0;

	for (size_t index = 0; index < ranks; index++)
		if (splits[index].recorded_ns)
			values[count++] = share_of(&splits[index], is_of_gpu);
	if (count < MIN_RANKS)
		return (struct norm){0, INFINITY};

	double median = median_of(values, count);

	for (size_t index = 0; index < count; index++)
		values[index] = fabs(values[index] - median);
	return (struct norm){
		median,
		fmax(fmax(LEAST_NOTICEABLE, fmin(MOST_NOTICEABLE, NOTICEABLE_OF_MEDIAN * median)),
		     LEAST_MEDIAN_DISTANCES * median_of(values, count))};
}

static double distance_of(const struct outlier *outlier)
{
	return fabs(outlier->share - outlier->median_share);
}

static void search_program(const struct time_split *splits, size_t first, size_t count,
			   outlier_list *outliers)
{
	const struct norm norms[] = {norm_of(splits + first, count, false),
				     norm_of(splits + first, count, true)};

	for (size_t id = first; id < first + count; id++) {
		struct outlier furthest = {0};

		for (int is_of_gpu = 0; splits[id].recorded_ns && is_of_gpu < 2; is_of_gpu++) {
			struct outlier own = {id, is_of_gpu, share_of(&splits[id], is_of_gpu),
					      norms[is_of_gpu].median};

			if (distance_of(&own) >
			    fmax(norms[is_of_gpu].limit, distance_of(&furthest)))
				furthest = own;
		}
		if (distance_of(&furthest) > 0)
			*vector_push(outliers) = furthest;
	}
}

static int by_falling_distance(const void *left, const void *right)
{
	return by_value(&(double){distance_of(right)}, &(double){distance_of(left)});
}

int outliers_find(const struct layout *layout, struct lane_reader *reader, int64_t from, int64_t to,
		  struct time_split *splits, outlier_list *outliers)
{
	AUTO_FINALIZE sqlite3_stmt *program = database_prepare(
		reader->db, "SELECT min(rank_id), count(*) FROM view_ranks GROUP BY step, program");
	int result;

	*outliers = (outlier_list){0};
	for (size_t id = 0; id < layout->ranks.count; id++)
		if (sums_split(layout, reader, id, from, to, &splits[id]) < 0)
			return -1;
	while ((result = database_step(program)) > 0)
		search_program(splits, (size_t)sqlite3_column_int64(program, 0),
			       (size_t)sqlite3_column_int64(program, 1), outliers);
	if (outliers->count)
		qsort(outliers->items, outliers->count, sizeof(*outliers->items),
		      by_falling_distance);
	return result;
}

char *outlier_words(const struct outlier *outlier)
{
	const char *doing = outlier->is_of_gpu ? "has its GPU busy" : "computes";

	if (outlier->median_share <= 0)
		return format_text("%s unlike the median rank", doing);

	double ratio = outlier->share / outlier->median_share;

	if (ratio >= 2)
		return format_text("%s %.1f times as long as the median rank", doing, ratio);
	return format_text("%s %.0f%% %s than the median rank", doing, 100 * fabs(ratio - 1),
			   ratio > 1 ? "longer" : "less");
}
