/* What ties an event to another: messages, and the launches of device work. The report has these by
 * message and by kernel. The table `track_links` has them by event, at both ends. */
#pragma once

#include "display/tracks/tracks.h"

enum link_role {
	LINK_POST, /* posted a receive that a later call completed */
	LINK_SEND,
	LINK_RECEIVE,
	LINK_LAUNCH,
	LINK_WORK,
};

struct link {
	enum link_role role;
	int64_t number; /* the rowid in `_mpi_messages`, or the event_id of the device work */
};

static inline bool link_is_launch(struct link link)
{
	return link.role == LINK_LAUNCH || link.role == LINK_WORK;
}

/* The same at both ends, and different for every link. */
static inline int64_t link_id(struct link link)
{
	return 2 * link.number + link_is_launch(link);
}

/* Makes the table in `schema`, which is "main" or "temp". */
int links_build(const struct tracks *tracks, const char *schema);

/* Reads the table. It is quickest when it is asked for rising ids. All zeros is a new one. */
struct link_reader {
	sqlite3_stmt *rows;
	int64_t asked;	 /* the last id that was asked for, plus 1 */
	int64_t next_id; /* of the row that the statement is at; INT64_MAX at the end */
	VECTOR(struct link) found;
};

/* Fills `found`. */
int links_of(struct link_reader *reader, sqlite3 *db, int64_t event_id);
void link_reader_free(struct link_reader *reader);

/* A row of `messages`. What was not recorded is RECORD_NULL. */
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
int links_read_message(sqlite3 *db, sqlite3_stmt **query, int64_t number, struct message *message);
