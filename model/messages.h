/* The rows of `messages`, and the like between NCCL's kernels, each under a number by which it can
 * be found at once. */
#pragma once

#include "report/store/database.h"

/* Call this first. It makes tables in `schema`, which later connections need too. */
int messages_number(sqlite3 *db, const char *schema);

/* SQL for a table (number, send_event, recv_event, post_event). The last is NULL unless another
 * call than `recv_event` posted the receive. */
extern const char message_events[];

/* What was not recorded is RECORD_NULL. */
struct message {
	int64_t comm_id;
	int64_t src_step;
	int64_t src_rank;
	int64_t dst_step;
	int64_t dst_rank;
	int64_t tag;
	int64_t bytes;
	int64_t send_event;
	int64_t recv_event;
	int64_t post_distance; /* 0 if the call that completed the receive also posted it */
};

/* `*query` starts as NULL, and the caller finalizes it. */
int message_read(sqlite3 *db, sqlite3_stmt **query, int64_t number, struct message *message);
