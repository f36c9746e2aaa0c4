/* What is different in a replay. */
#pragma once

#include <math.h>

#include "analysis/replay/transfers.h"

/* No change moves a clock further, so that sums cannot overflow. */
#define END_OF_TIME (INT64_MAX / 4)

/* All zeros changes nothing. */
struct changes {
	float *added_ns;  /* by slot (lanes.h) */
	float *call_cuts; /* by event: the part that an MPI call loses of its time without waits */
	double *work_scales; /* by rank, for its host and its GPU. With 0, its calls take no time */
	const struct span *scaled_times; /* by rank: when those hold. They stay the caller's */
	bool *progresses;		 /* by rank: its transfers go on while it is outside MPI */
	bool *never_late;		 /* by rank: no call waits for it any more */
	struct span when;		 /* those two hold for the calls that began in this time */
	struct network network;
};

/* The new length of a stretch of work or a piece of GPU work, before `work_scales`. */
static inline int64_t changes_length_ns(const struct changes *changes, struct span span,
					size_t slot)
{
	double added_ns = changes->added_ns ? changes->added_ns[slot] : 0;

	if (added_ns == 0)
		return span_ns(span);
	return most(0, span_ns(span) + (added_ns < 0x1p60 ? (int64_t)added_ns : END_OF_TIME));
}

/* Of a span's new length, the part that lies within a time. */
static inline int64_t changes_part_ns(int64_t length_ns, struct span span, struct span within)
{
	int64_t ns = span_overlap(span, within);

	return ns == span_ns(span)
		       ? length_ns
		       : least(length_ns,
			       (int64_t)((double)length_ns * (double)ns / (double)span_ns(span)));
}

static inline double changes_work_scale(const struct changes *changes, uint32_t rank, int64_t time)
{
	if (!changes->work_scales)
		return 1;

	struct span scaled = changes->scaled_times[rank];

	return time >= scaled.start && time < scaled.end ? changes->work_scales[rank] : 1;
}

static inline int64_t changes_scaled_ns(int64_t ns, double scale)
{
	return scale == 1 ? ns : (int64_t)(fmin((double)ns * scale, (double)END_OF_TIME) + 0.5);
}

void changes_add(struct changes *changes, const struct lanes *lanes, size_t slot, double ns);

/* Makes a piece of GPU work, or an MPI call less its waiting, take `scale` times as long as it now
 * does. */
void changes_scale_event(struct changes *changes, const struct lanes *lanes, uint32_t event,
			 double scale);

/* Takes out all that each rank did within its spans, on the host, on its GPU and in MPI. Only
 * waiting remains. */
void changes_erase(struct changes *changes, const struct transfers *transfers,
		   const span_set *spans_of_rank);

void changes_free(struct changes *changes, const struct lanes *lanes);
