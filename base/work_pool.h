/* Shares work among the threads of this process, and those of a job's other tasks.
 *
 * The work comes in rounds. A round is a number of items that need nothing of each other. An item
 * reads files and makes one in the work folder, so any thread of any host can do it. It may be done
 * twice, and must make the same file each time.
 *
 * The work folder lies beside the output. The task that creates it leads, and the others help. The
 * leader announces each round in the file `round`, and whoever creates an item's claim does that
 * item. Nothing depends on a helper: the leader does what one failed at or is slow with.
 */
#pragma once

#include <stddef.h>

enum {
	MAX_WORK_ITEMS = 256,
	MAX_WORK_PAYLOAD_BYTES = 3072,
	WORK_POOL_NO_FOLDER = -2,
};

struct work_round {
	const char *name; /* short, and its own; the file of item N is NAME-N */
	int item_count;
	const void
		*payload; /* for the items. It passes between hosts as bytes, so has no pointer */
	size_t payload_bytes;
};

struct work_item {
	const char *folder;
	const char *path; /* of the file to make, which must appear whole or not at all */
	const void *payload;
	int number;
	int item_count;
	int culprit; /* an item that fails may say here which of its inputs is at fault */
};

/* Returns 0, or a negative number after fail(). Several threads call it at once. */
typedef int work_function(void *context, struct work_item *item);

struct pool_members {
	int threads;	    /* 0: one for each core that we may run on, as far as memory allows */
	const char *launch; /* the same in all tasks of a job; NULL for a process on its own */
	int tasks;	    /* 0 if unknown */
};

struct work_pool;

/* Returns 1 and sets `*pool` in the leader. In a helper, returns 0 when all the work is over, and
 * -1 if the leader has stopped. Fails with WORK_POOL_NO_FOLDER if that cannot be made. */
int work_pool_join(struct work_pool **pool, const char *output, struct pool_members members,
		   work_function *work, void *context);

/* Removes the work folder, which tells the helpers to go. */
void work_pool_close(struct work_pool *pool);

const char *work_pool_folder(const struct work_pool *pool);

/* In all tasks, if each has as many as the leader. */
int work_pool_threads(const struct work_pool *pool);

/* The path of an item's file, which the caller frees. */
char *work_item_path(const char *folder, const char *round_name, int number);

/* The same for the leader, who owns the folder: a fatal signal is to remove the file. */
const char *work_pool_file(struct work_pool *pool, const char *round_name, int number);

/* The others begin at once. The leader joins them in work_pool_finish(). */
void work_pool_start(struct work_pool *pool, struct work_round round);

/* Returns 0 when all items' files exist; or what a failed item returned, and sets `*culprit` unless
 * that is NULL. */
int work_pool_finish(struct work_pool *pool, int *culprit);

/* Gives up a round that was started, if there is one. */
void work_pool_stop(struct work_pool *pool);

/* For a job: says how many tasks came, and how much they did. */
void work_pool_say_shares(const struct work_pool *pool, const char *deed);
