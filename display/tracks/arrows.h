/* What ties an event to another: messages, and the launches of device work. The report has these by
 * message and by kernel. The table `track_arrows` has them by event, at both ends. */
#pragma once

#include "display/tracks/tracks.h"

enum arrow_end {
	ARROW_POST, /* posted a receive that a later call completed */
	ARROW_SEND,
	ARROW_RECEIVE,
	ARROW_LAUNCH,
	ARROW_WORK,
};

struct arrow {
	enum arrow_end end;
	int64_t number; /* of the message, or the event_id of the device work */
};

static inline bool arrow_is_launch(struct arrow arrow)
{
	return arrow.end == ARROW_LAUNCH || arrow.end == ARROW_WORK;
}

/* The same at both ends, and different for every arrow. */
static inline int64_t arrow_id(struct arrow arrow)
{
	return 2 * arrow.number + arrow_is_launch(arrow);
}

/* Makes the table in `schema`, which is "main" or "temp". */
int arrows_build(const struct tracks *tracks, const char *schema);

/* Reads the table. It is quickest when it is asked for rising ids. All zeros is a new one. */
struct arrow_reader {
	sqlite3_stmt *rows;
	int64_t asked;	 /* the last id that was asked for, plus 1 */
	int64_t next_id; /* of the row that the statement is at; INT64_MAX at the end */
	VECTOR(struct arrow) found;
};

/* Fills `found`. */
int arrows_of(struct arrow_reader *reader, sqlite3 *db, int64_t event_id);
void arrow_reader_free(struct arrow_reader *reader);
