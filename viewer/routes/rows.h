/* Goes through the rows of events that a request is about. */
#pragma once

#include "base/spans.h"
#include "display/index/lane.h"

struct request;

/* Lists such as 0,8-15; "" for all. */
struct row_choice {
	const char *track_ids;
	const char *rank_ids;
};

struct row_section {
	int64_t rank_id;
	int64_t track_id;
	int row;
	struct lane_section events;
};

/* In the order of ranks, tracks and rows. `visit` returns as a sink does. */
int rows_visit(struct request *request, struct row_choice choice, struct span span,
	       int (*visit)(void *context, const struct row_section *row), void *context);

/* Gives the section's events one by one, unless none of them has one of these names. */
int row_read_if_named(struct request *request, const struct row_section *row,
		      const byte_list *names, struct piece_sink sink);
