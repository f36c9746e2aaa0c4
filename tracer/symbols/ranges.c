#include "tracer/symbols/ranges.h"

static int compare(const void *left, const void *right)
{
	const struct range *a = left;
	const struct range *b = right;

	return a->start == b->start ? a->merit - b->merit
				    : (a->start > b->start) - (a->start < b->start);
}

void ranges_sort(range_list *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(struct range), compare);
}

void *ranges_find(const range_list *list, uint64_t address)
{
	size_t low = 0;

	for (size_t high = list->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (list->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < list->items[low - 1].end ? list->items[low - 1].what : NULL;
}

const struct range *ranges_scan(const range_list *list, uint64_t address)
{
	const struct range *best = NULL;

	vector_for_each(range, list)
		if (range->start <= address && (!best || compare(range, best) >= 0))
			best = range;
	return best && address < best->end ? best : NULL;
}
