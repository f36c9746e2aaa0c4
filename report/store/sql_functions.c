#include "report/store/sql_functions.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct open_range {
	int64_t id;
	int64_t end;
};

struct nesting {
	VECTOR(struct open_range) ranges;
	const struct open_range *around; /* the latest row */
};

number_list *aggregate_numbers(sqlite3_context *context)
{
	return must_have(sqlite3_aggregate_context(context, sizeof(number_list)));
}

static void add_number(sqlite3_context *context, int count, sqlite3_value **values)
{
	number_list *all = aggregate_numbers(context);

	if (sqlite3_value_type(values[count - 1]) != SQLITE_NULL)
		*vector_push(all) = sqlite3_value_double(values[count - 1]);
}

/* Reorders the numbers so that none before `wanted` is larger, and none after it smaller. */
static double select_nth(double *numbers, ptrdiff_t count, ptrdiff_t wanted)
{
	for (ptrdiff_t low = 0, high = count - 1; low < high;) {
		double pivot = numbers[low + random() % (high - low + 1)];
		ptrdiff_t left = low;
		ptrdiff_t right = high;

		while (left <= right) {
			while (numbers[left] < pivot)
				left++;
			while (numbers[right] > pivot)
				right--;
			if (left <= right) {
				double other = numbers[left];

				numbers[left++] = numbers[right];
				numbers[right--] = other;
			}
		}
		low = right < wanted ? left : low;
		high = wanted < left ? right : high;
	}
	return numbers[wanted];
}

void aggregate_finish_median(sqlite3_context *context)
{
	number_list *all = aggregate_numbers(context);
	ptrdiff_t count = (ptrdiff_t)all->count;

	if (count)
		sqlite3_result_double(context, (select_nth(all->items, count, (count - 1) / 2) +
						select_nth(all->items, count, count / 2)) /
						       2);
	free(all->items);
}

void aggregate_finish_stdev(sqlite3_context *context)
{
	number_list *all = aggregate_numbers(context);
	double count = (double)all->count;
	double sum = 0;
	double squares = 0;

	vector_for_each(number, all)
		sum += *number;
	vector_for_each(number, all)
		squares += pow(*number - sum / count, 2);
	if (all->count)
		sqlite3_result_double(context, count > 1 ? sqrt(squares / (count - 1)) : 0);
	free(all->items);
}

static struct nesting *nesting_of(sqlite3_context *context)
{
	return must_have(sqlite3_aggregate_context(context, sizeof(struct nesting)));
}

static void nest_row(sqlite3_context *context, int count, sqlite3_value **values)
{
	struct nesting *nesting = nesting_of(context);
	int64_t start = sqlite3_value_int64(values[1]);
	bool has_end = sqlite3_value_type(values[2]) != SQLITE_NULL;
	struct open_range row = {sqlite3_value_int64(values[0]),
				 has_end ? sqlite3_value_int64(values[2]) : INT64_MAX};

	while (nesting->ranges.count &&
	       nesting->ranges.items[nesting->ranges.count - 1].end < start)
		nesting->ranges.count--;

	size_t depth = nesting->ranges.count;

	while (depth && nesting->ranges.items[depth - 1].end < row.end)
		depth--;
	if (sqlite3_value_int(values[count - 1]))
		*vector_push(&nesting->ranges) = row;
	nesting->around = depth ? &nesting->ranges.items[depth - 1] : NULL;
}

static void refuse_frame(sqlite3_context *context, int count, sqlite3_value **values)
{
	(void)count;
	(void)values;
	sqlite3_result_error(context, "enclosing() needs ROWS UNBOUNDED PRECEDING", -1);
}

static void give_enclosing(sqlite3_context *context)
{
	if (nesting_of(context)->around)
		sqlite3_result_int64(context, nesting_of(context)->around->id);
}

static void finish_enclosing(sqlite3_context *context)
{
	give_enclosing(context);
	free(nesting_of(context)->ranges.items);
}

void functions_register(sqlite3 *db)
{
	sqlite3_create_function(db, "median", 1, SQLITE_UTF8, NULL, NULL, add_number,
				aggregate_finish_median);
	sqlite3_create_function(db, "stdev", 1, SQLITE_UTF8, NULL, NULL, add_number,
				aggregate_finish_stdev);
	sqlite3_create_window_function(db, "enclosing", 4, SQLITE_UTF8, NULL, nest_row,
				       finish_enclosing, give_enclosing, refuse_frame, NULL);
}
