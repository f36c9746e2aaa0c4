#include "analysis/replay/replay.h"

void changes_add(struct changes *changes, const struct replay *replay, size_t slot, double ns)
{
	const struct lanes *lanes = &replay->lanes;

	if (!changes->added_ns)
		changes->added_ns =
			spill_allocate(lanes->model->spill, lanes_slot(lanes, lanes->list.count, 0),
				       sizeof(*changes->added_ns));
	changes->added_ns[slot] += (float)ns;
}

struct scaling {
	struct changes *changes;
	const struct replay *replay;
	const span_set *spans;
	double scale;
	size_t next; /* the first span that has not ended */
};

static void scale_stretch(void *state, uint32_t lane, const struct stretch *stretch)
{
	struct scaling *scaling = state;
	const span_set *spans = scaling->spans;
	int64_t ns = 0;

	(void)lane;
	while (scaling->next < spans->count &&
	       spans->items[scaling->next].end <= stretch->work.start)
		scaling->next++;
	for (size_t at = scaling->next;
	     at < spans->count && spans->items[at].start < stretch->work.end; at++)
		ns += span_overlap(spans->items[at], stretch->work);
	if (ns)
		changes_add(scaling->changes, scaling->replay, stretch->slot,
			    (double)ns * (scaling->scale - 1));
}

void changes_scale_spans(struct changes *changes, const struct replay *replay, uint32_t lane,
			 const span_set *spans, double scale)
{
	if (spans->count)
		lanes_visit(&replay->lanes, lane, scale_stretch,
			    &(struct scaling){changes, replay, spans, scale, 0});
}

void changes_free(struct changes *changes, const struct replay *replay)
{
	if (changes->added_ns)
		spill_free(replay->lanes.model->spill, changes->added_ns);
	free(changes->work_scales);
	free(changes->call_scales);
	free(changes->progresses);
}
