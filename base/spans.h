/* Spans of time, and sets of them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

/* It holds its start, and not its end. */
struct span {
	int64_t start;
	int64_t end;
};

/* As wide as a span can be whose length is still a number. */
#define ALL_TIME ((struct span){INT64_MIN / 2, INT64_MAX / 2})

/* In order of time, and apart. All zeros is an empty one. */
typedef VECTOR(struct span) span_set;

static inline int64_t least(int64_t one, int64_t other)
{
	return one < other ? one : other;
}

static inline int64_t most(int64_t one, int64_t other)
{
	return one > other ? one : other;
}

/* For qsort(). */
static inline int order_of(int64_t one, int64_t other)
{
	return (one > other) - (one < other);
}

/* The number of leading indexes below `count` for which `condition`, an expression in `index`,
 * holds. It must hold for none after one for which it does not. */
#define COUNT_LEADING(index, count, condition)                                                     \
	({                                                                                         \
		size_t low_ = 0;                                                                   \
		for (size_t high_ = (count); low_ < high_;) {                                      \
			size_t(index) = (low_ + high_) / 2;                                        \
			if (condition)                                                             \
				low_ = (index) + 1;                                                \
			else                                                                       \
				high_ = (index);                                                   \
		}                                                                                  \
		low_;                                                                              \
	})

/* 0 for one that ends before it starts. */
static inline int64_t span_ns(struct span span)
{
	return most(0, span.end - span.start);
}

static inline struct span span_common(struct span one, struct span other)
{
	return (struct span){most(one.start, other.start), least(one.end, other.end)};
}

static inline int64_t span_overlap(struct span one, struct span other)
{
	return span_ns(span_common(one, other));
}

/* The first span of the set that ends after `time`; or the place after its last. */
static inline const struct span *span_set_from(const span_set *set, int64_t time)
{
	return set->items + COUNT_LEADING(index, set->count, set->items[index].end <= time);
}

/* Goes through the spans of the set that overlap `within`. */
#define span_set_for_each(each, set, within)                                                       \
	for (const struct span *(each) = (set)->count ? span_set_from(set, (within).start) : NULL; \
	     (each) && (each) < (set)->items + (set)->count && (each)->start < (within).end;       \
	     (each)++)

/* How much of the set lies within the span. */
static inline int64_t span_set_ns(const span_set *set, struct span within)
{
	int64_t ns = 0;

	span_set_for_each(each, set, within)
		ns += span_overlap(*each, within);
	return ns;
}

/* Adds a span that starts no earlier than the set's last one does. */
void span_set_append(span_set *set, struct span span);

/* Adds the parts of `other` that lie within the span, anywhere in time. `set` is no proper set
 * again until span_set_sort(). */
void span_set_gather(span_set *set, const span_set *other, struct span within);
/* The same for the parts of the span that `other` does not have. */
void span_set_gather_rest(span_set *set, const span_set *other, struct span within);
void span_set_sort(span_set *set);
