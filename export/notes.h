/* What the timeline formats say of an event besides its times: its name, arguments and arrows. */
#pragma once

#include "display/tracks/arrows.h"
#include "display/tracks/walk.h"

enum argument {
	ARGUMENT_EVENT_ID,
	ARGUMENT_CALLS,
	ARGUMENT_BYTES,
	/* A peer and a tag are given for a single message; bytes are summed. */
	ARGUMENT_SEND_TO,
	ARGUMENT_SEND_TAG,
	ARGUMENT_SEND_BYTES,
	ARGUMENT_RECEIVE_FROM,
	ARGUMENT_RECEIVE_TAG,
	ARGUMENT_RECEIVE_BYTES,
	/* Under PyTorch's names, which Holistic Trace Analysis asks for. */
	ARGUMENT_DEVICE,
	ARGUMENT_STREAM,
	ARGUMENT_CORRELATION, /* the launch's event id, on it and on its work */
	ARGUMENT_COUNT,
};

extern const char *const argument_names[ARGUMENT_COUNT];

/* One end of an arrow whose other end is exported too. */
struct flow {
	enum arrow_end end;
	int64_t id;
};

/* Starts as all zeros but for `tracks`. */
struct notes {
	const struct tracks *tracks;
	int64_t arguments[ARGUMENT_COUNT]; /* RECORD_NULL for those that the event lacks */
	VECTOR(struct flow) flows;

	struct arrow_reader arrows;
	sqlite3_stmt *message;
	sqlite3_stmt *work;
	sqlite3_stmt *event;
	sqlite3_stmt *name;
};

/* Sorts the report's arrows, and starts the progress of the walk that is to follow. */
int notes_begin(struct notes *notes);

/* Fills `arguments` and `flows`. */
int notes_read(struct notes *notes, const struct track *track, const struct walked_event *event);

struct event_name {
	const char *name;
	const char *source;
	const char *kind;
	const char *symbol;
};

/* The texts last until the next call. */
int notes_name(struct notes *notes, int64_t name_id, struct event_name *name);

/* What another tool is to call the process. The caller frees it. */
char *notes_process_name(const struct tracks *tracks, const struct process *process);

void notes_free(struct notes *notes);
