#include "collectors/core/labels.h"

#include <string.h>

enum {
	/* Deeper than this, the outermost are forgotten. */
	MAX_LABELS = 64,
};

FAST_THREAD_LOCAL event_ref trace_core_label;

static FAST_THREAD_LOCAL event_ref labels[MAX_LABELS];
static FAST_THREAD_LOCAL size_t count;

static void remove_at(size_t index)
{
	count--;
	memmove(&labels[index], &labels[index + 1], (count - index) * sizeof(*labels));
}

void trace_core_label_add(event_ref range)
{
	if (!range)
		return;
	if (count == MAX_LABELS)
		remove_at(0);
	trace_core_label = labels[count++] = range;
}

void trace_core_label_remove(event_ref range)
{
	for (size_t index = count; range && index--;) {
		if (labels[index] == range) {
			remove_at(index);
			trace_core_label = count ? labels[count - 1] : 0;
			return;
		}
	}
}
