/* This thread's table of tallies, and the paths of descriptors. */
#pragma once

#include "collectors/osrt/calls.h"
#include "common/tally.h"

/* From now on the descriptor may be another file. Any thread may call these. */
void descriptor_changed(int descriptor);
void all_descriptors_changed(void);

/* Whether the caller is the child of a vfork or a raw clone, which must not pass for its parent. */
bool is_unknown_child(void);

/* For the first thread of a process, and of each forked child. */
void tallies_start_process(void);

/* This thread's table, or NULL. Only if `may_create` does it get a ring for the purpose. */
struct tally_table *tallies_of_thread(bool may_create);

/* A call's tally, which is good until the table is next searched or emptied. NULL in an unknown
 * child. A negative descriptor, or a NULL path, is none. */
struct tally *tally_for_descriptor(struct tally_table *table, const struct call *call,
				   int descriptor);
struct tally *tally_for_path(struct tally_table *table, const struct call *call, const char *path);

/* Records the sums as facts, and starts afresh. */
void tallies_flush(struct tally_table *table);
