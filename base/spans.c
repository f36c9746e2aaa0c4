#include "base/spans.h"

void span_set_append(span_set *set, struct span span)
{
	struct span *last = set->count ? &set->items[set->count - 1] : NULL;

	if (last && span.start <= last->end)
		last->end = most(last->end, span.end);
	else if (span_ns(span))
		*vector_push(set) = span;
}

void span_set_gather_rest(span_set *set, const span_set *other, struct span within)
{
	int64_t start = within.start;

	span_set_for_each(each, other, within) {
		if (each->start > start)
			*vector_push(set) = (struct span){start, each->start};
		start = each->end;
	}
	if (within.end > start)
		*vector_push(set) = (struct span){start, within.end};
}

void span_set_gather(span_set *set, const span_set *other, struct span within)
{
	span_set_for_each(each, other, within)
		*vector_push(set) = span_common(*each, within);
}

static int by_start(const void *left, const void *right)
{
	return order_of(((const struct span *)left)->start, ((const struct span *)right)->start);
}

void span_set_sort(span_set *set)
{
	size_t count = set->count;

	if (count)
		qsort(set->items, count, sizeof(*set->items), by_start);
	set->count = 0;
	for (size_t index = 0; index < count; index++)
		span_set_append(set, set->items[index]);
}
