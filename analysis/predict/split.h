/* The ranks of each component of a coupled job.
 *
 * A replay keeps the recorded ranks, and scales their main loops to stand for more or fewer
 * (growth.h). So programs that take turns add up, and of those that run side by side the slower
 * counts.
 *
 * The best split needs only a few replays. Each gives a critical path, whose length under any other
 * split is a simple sum, and a bound below that split's time. The split with the lowest bound is
 * replayed next, until the bound is met.
 */
#pragma once

#include "analysis/predict/growth.h"

/* The arrays are by component. Those of other launches than the longest keep their ranks. */
struct split {
	const struct subject *subject;
	struct growth *growths;
	int64_t *ranks;
	/* The other runs of the job. */
	VECTOR(struct measured_split {
		int64_t *ranks;
		int64_t ns;
	})
	runs;
	/* The replay of the best split that split_choose_best() tried: see replay_length_ns(). */
	int64_t best_ns;
	int64_t *best_path_ns;
};

/* Begins with the split that the run had. The subject must have been studied, and know its loops.
 */
void split_begin(struct split *split, const struct subject *subject);
void split_free(struct split *split);

/* Remembers the split and the length of another run, which has the same components. */
void split_note_run(struct split *split, const struct subject *run);

/* Takes PROGRAM=N,... */
int split_read(struct split *split, const char *text);

/* Finds the best split of the same ranks, under the other changes, which may be NULL. It keeps the
 * run's own unless another gains 2%, and gives no group a large prime number of ranks. Unless it is
 * NULL, `gain_ns` gets what the split gains. */
int split_choose_best(struct split *split, const struct changes *changes, int64_t *gain_ns);

bool split_is_unchanged(const struct split *split);

/* Puts the split in place of any that the changes had. */
void split_apply(const struct split *split, struct changes *changes);

/* As in "ocean 3 ranks instead of 1 and ice 1 rank instead of 3". The caller frees it. */
char *split_words(const struct split *split);
