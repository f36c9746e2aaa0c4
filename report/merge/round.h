/* The work that a merge shares out. A round is a number of pieces that need nothing of each other.
 * A piece reads files and makes one in the work folder, so any thread of any host can do it. It
 * may be done twice, and the file is the same each time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	/* Each pile of sides is read from every share, so their product must stay small. */
	MAX_PIECES = 256,
	BAD_INPUT = -2,
};

/* Of a round, and of the files that it makes. A share is a run of consecutive inputs. */
enum work_kind {
	WORK_LOGS,     /* converts some of the logs */
	WORK_DIGEST,   /* takes from a share what is needed to identify communicators */
	WORK_SIDES,    /* deals the sides of a share's messages into piles */
	WORK_MESSAGES, /* pairs the sides of one pile */
	WORK_SHARD,    /* copies a share */
	WORK_ROWS,     /* packs rows for an analysis; `attempt` says of which table */
	/* These are only files. */
	WORK_LOG_LIST,
	WORK_CONVERTED,
	WORK_ROSTER,
	WORK_CLOCKS,
	WORK_COMMS,
	WORK_TRIPS,
	WORK_KINDS,
};

/* It passes between hosts as bytes. */
struct round {
	enum work_kind kind;
	int piece_count;
	int attempt; /* a merge starts again when it finds an input to be damaged */
	int fit;     /* which WORK_CLOCKS file holds */
	int input_count;
	int share_count;
	int pile_count;
	bool has_several_clocks;
	int64_t pile_sides[MAX_PIECES];
};

struct piece {
	const char *folder;
	const struct round *round;
	int number;
	int bad_input; /* set along with BAD_INPUT */
};

/* These return texts that the caller frees. */
char *work_name(const struct round *round, enum work_kind kind, int number);
char *work_path(const struct piece *piece, enum work_kind kind, int number);

/* Returns 0, BAD_INPUT or -1. */
int piece_make(struct piece *piece);
