/* The rounds of work that a merge gives to its pool (base/work_pool.h), and their files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/work_pool.h"

enum {
	BAD_INPUT = -2,
};

/* Of a round, and of the files that it makes. A share is a run of consecutive inputs. */
enum work_kind {
	WORK_LOGS,     /* converts some of the logs */
	WORK_DIGEST,   /* takes from a share what is needed to identify communicators */
	WORK_SIDES,    /* sorts the sides of a share's messages into buckets */
	WORK_MESSAGES, /* pairs the sides of one bucket */
	WORK_SHARD,    /* copies a share */
	/* These are only files. */
	WORK_LOG_LIST,
	WORK_CONVERTED,
	WORK_MANIFEST,
	WORK_CLOCKS,
	WORK_COMMS,
	WORK_TRIPS,
	WORK_KINDS,
};

/* The pool's payload. Each bucket is read from every share, so both counts must stay small. */
struct round {
	enum work_kind kind;
	int item_count;
	int attempt; /* a merge starts again when it finds an input to be damaged */
	int fit;     /* which WORK_CLOCKS file holds */
	int input_count;
	int share_count;
	int bucket_count;
	bool has_several_clocks;
	int64_t bucket_sides[MAX_WORK_ITEMS];
};

struct merge_item {
	const char *folder;
	const struct round *round;
	int number;
	int bad_input; /* set along with BAD_INPUT */
};

/* The caller frees it. */
char *work_path(const struct merge_item *item, enum work_kind kind, int number);

/* The same for the leader: a fatal signal is to remove the file. */
const char *merge_work_file(struct work_pool *pool, const struct round *round, enum work_kind kind,
			    int number);

void merge_round_start(struct work_pool *pool, const struct round *round);

/* The pool's work_function. Returns 0, -1, or BAD_INPUT with that input's number as the culprit. */
int merge_item_make(void *unused, struct work_item *work);
