/* Has a merge's rounds done: by the threads of this process, and by those of a job's other tasks.
 *
 * The tasks meet in a work folder beside the output. The one that creates it leads, and the others
 * help. The leader announces each round in the file `round`, and whoever creates a piece's claim
 * does that piece. Nothing depends on a helper: the leader does what one failed at or is slow with.
 */
#pragma once

#include "report/merge/round.h"

struct crew_size {
	int threads;	    /* 0: one for each core that we may run on, as far as memory allows */
	const char *launch; /* the same in all tasks of a job; NULL for a process on its own */
	int tasks;	    /* 0 if unknown */
	/* For other work than a merge: it takes the place of piece_make(). */
	int (*make)(void *context, const struct piece *piece);
	void *context;
};

struct crew;

/* Returns 1 and sets `*crew` in the leader. In a helper, returns 0 when the merge is over. */
int crew_gather(struct crew **crew, const char *output, struct crew_size size);

/* Removes the work folder, which tells the helpers to go. */
void crew_dismiss(struct crew *crew);

const char *crew_folder(const struct crew *crew);

/* In all tasks, if each has as many as the leader. */
int crew_threads(const struct crew *crew);

/* Names a file of the work folder, and has a fatal signal remove it. */
const char *crew_file(struct crew *crew, const struct round *round, enum work_kind kind,
		      int number);

/* The others begin at once. The leader joins them in crew_finish(). */
void crew_start(struct crew *crew, const struct round *round);

/* Returns 0 when all pieces exist; or as piece_make() does, and then sets `*bad_input`. */
int crew_finish(struct crew *crew, int *bad_input);

/* Gives up a round that was started, if there is one. */
void crew_stop(struct crew *crew);

/* For a job: says how many tasks came, and how much they did. */
void crew_tell(const struct crew *crew, const char *deed);
