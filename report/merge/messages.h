/* Makes MPI's part of a report from what each process recorded in its own terms. */
#pragma once

#include "report/merge/messages_pairing.h"

/* The next two run once, on a report that is still being written. */

/* Gives communicators their identities, and pairs sends with receives. */
int messages_match(sqlite3 *db);

/* For a rank's own file, which is made while the job's allocation is still held: identifies the
 * communicators, and lets `messages` list each side by itself when it is asked. */
int messages_list_sides(sqlite3 *db);

/* The steps of messages_match(), for a merge to share out. `comms` is a database on which
 * comms_identify() has run. */

typedef void side_visitor(void *context, struct side *side);

/* Visits the sides in a report, whose process ids are `process_base` lower than those in `comms`.
 * It must have no uncommitted change. */
int messages_visit_sides(sqlite3 *db, sqlite3 *comms, int64_t process_base, side_visitor *visit,
			 void *context);

/* Fills a draft's _mpi_messages. messages_store() is a pair_visitor, with a store as its context.
 * The store is a loader (report/store/loader.h), with its rules. */
struct message_store *messages_store_new(sqlite3 *db, sqlite3 *comms);
void messages_store(void *context, const struct side *send, const struct side *receive);

/* Frees the store, and adds to `lone` how many sends, and then receives, had no partner. */
int messages_store_finish(struct message_store *store, int64_t lone[2]);

int messages_diagnose_lone_sides(sqlite3 *db, const int64_t lone[2]);
