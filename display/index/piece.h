/* What a row of the timeline is drawn from: an event, or an aggregate of events that are too short
 * to tell apart. A counter's value is an event that lasts until the next value. */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"
#include "common/polls.h"

struct piece {
	int64_t start;
	int64_t end;
	int64_t events;	  /* more than 1 in an aggregate */
	int64_t busy_ns;  /* the events' durations together, but for loops of sparse polls */
	int64_t name_id;  /* in an aggregate, the name that took the most time */
	int64_t event_id; /* 0 in an aggregate */
	int64_t folded; /* of one event: the polling calls that it stands for, besides the first */
	double low;	/* of a counter */
	double high;
	bool is_open; /* an event of it never ended */
	bool has_values;
};

/* The `busy_ns` of a piece that is one event. */
static inline int64_t piece_event_ns(const struct piece *event)
{
	int64_t duration = event->end - event->start;

	return polls_are_sparse(duration, 1 + event->folded) ? 0 : duration;
}

/* Takes pieces in the order of their times. Returns 0 to go on, 1 to stop, or -1. */
struct piece_sink {
	int (*take)(void *context, const struct piece *piece);
	void *context;
};

/* A piece is stored as its difference from the one before, which is kept here. Each page starts
 * with all zeros. */
struct piece_base {
	int64_t end;
	int64_t event_id;
};

void piece_encode(byte_list *page, struct piece_base *base, const struct piece *piece);
void piece_decode(const uint8_t **next, const uint8_t *end, struct piece_base *base,
		  struct piece *piece);

enum {
	AGGREGATE_NAMES = 4,
};

/* Gathers into an aggregate the pieces that are shorter than 2^shift ns and start within the same
 * multiple of that. It passes longer ones on as they are. */
struct coarsener {
	int shift;
	struct piece_sink sink;
	struct piece aggregate;
	struct name_share {
		int64_t name_id;
		int64_t busy_ns;
	} shares[AGGREGATE_NAMES];
};

/* A sink's `take`, for a struct coarsener. */
int coarsener_take(void *coarsener, const struct piece *piece);
int coarsener_flush(struct coarsener *coarsener);
