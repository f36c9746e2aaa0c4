/* Ranks whose records begin with their loops count alike by themselves. But windows open and close
 * in different iterations, and those of --keep-last at different times too. */
#include "analysis/iterations/numbering.h"

#include <string.h>

#include "analysis/iterations/quantiles.h"

enum {
	MAX_SHIFT = 2,
	COMPARED_ITERATIONS = 31,
};

struct member {
	struct loop *loop;
	const struct process *process;
	size_t kept;
	/* Its iterations in the window at hand, which come after those that are kept. */
	struct span *first;
	int64_t count;
	int64_t shift;
};

typedef VECTOR(struct member) member_list;

/* By how many iterations a rank's window begins before the leader's: the shift that brings the
 * ends of their first ones closest. */
static int64_t head_start(const struct member *own, const struct member *lead)
{
	int64_t best = 0;
	int64_t best_ns = INT64_MAX;

	for (int64_t shift = -MAX_SHIFT; shift <= MAX_SHIFT; shift++) {
		int64_t distances_ns[COMPARED_ITERATIONS];
		size_t count = 0;

		for (int64_t at = MAX_SHIFT;
		     count < COMPARED_ITERATIONS && at < lead->count && at + shift < own->count;
		     at++)
			distances_ns[count++] =
				llabs(own->first[at + shift].end - lead->first[at].end);
		if (count && median_of(distances_ns, count) < best_ns) {
			best_ns = median_of(distances_ns, count);
			best = shift;
		}
	}
	return best;
}

/* The times that all recorded, of which the last stays open. Without windows it is all time. */
static span_set common_windows(const member_list *members)
{
	span_set common = {0};

	span_set_append(&common, ALL_TIME);
	vector_for_each(member, members) {
		span_set narrowed = {0};

		if (!process_has_window(member->process))
			continue;
		vector_for_each(window, &common)
			span_set_gather(&narrowed, &member->process->recorded, *window);
		free(common.items);
		common = narrowed;
	}
	if (common.count)
		common.items[common.count - 1].end = ALL_TIME.end;
	return common;
}

static void move_to_window(struct member *member, struct span window)
{
	struct span *rest = member->first + member->count;
	size_t left = (size_t)(member->loop->iterations + member->loop->count - rest);
	size_t before = COUNT_LEADING(at, left, rest[at].end <= window.start);

	member->first = rest + before;
	member->count = (int64_t)(COUNT_LEADING(at, left, rest[at].start < window.end) - before);
}

static bool may_be_shifted(const struct member *member, const struct member *lead)
{
	const struct process *process = member->process;

	return process->recorded.items->start > process->life.start ||
	       process->recorded.count > 1 ||
	       (member->count != lead->count && !process->ends_suddenly);
}

/* All begin with the first iteration that all have, and end alike unless nothing follows. */
static void keep_window(member_list *members, const struct member *lead, bool is_last)
{
	int64_t latest = 0;
	int64_t fewest = INT64_MAX;

	vector_for_each(member, members) {
		member->shift = may_be_shifted(member, lead) ? head_start(member, lead) : 0;
		latest = least(latest, member->shift);
	}
	vector_for_each(member, members)
		fewest = least(fewest, member->count - (member->shift - latest));
	if (fewest <= 0)
		return;
	vector_for_each(member, members) {
		int64_t dropped = member->shift - latest;
		size_t count = (size_t)(is_last ? member->count - dropped : fewest);

		memmove(member->loop->iterations + member->kept, member->first + dropped,
			count * sizeof(struct span));
		member->kept += count;
	}
}

void number_alike(const struct model *model, struct loop *loops, const index_list *ranks,
		  const struct loop *lead)
{
	member_list members = {0};
	size_t leading = 0;

	vector_for_each(rank, ranks) {
		struct loop *loop = &loops[*rank];

		leading = loop == lead ? members.count : leading;
		if (loop->leader == lead->leader)
			*vector_push(&members) =
				(struct member){loop, model_process_of(model, loop->thread),
						.first = loop->iterations};
	}

	span_set windows = common_windows(&members);

	vector_for_each(window, &windows) {
		vector_for_each(member, &members)
			move_to_window(member, *window);
		keep_window(&members, &members.items[leading], window->end == ALL_TIME.end);
	}
	vector_for_each(member, &members) {
		struct loop *loop = member->loop;

		/* With nothing in common, each keeps its own numbers. */
		if (!member->kept) {
			loop->leader = (uint32_t)(loop - loops);
			continue;
		}
		loop->count = member->kept;
		loop->span = (struct span){loop->iterations->start,
					   loop->iterations[loop->count - 1].end};
	}
	free(windows.items);
	free(members.items);
}
