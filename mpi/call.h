/* One MPI call on its way through a wrapper:
 *
 *	call_enter, before_X, the real call, after_X, call_leave
 *
 * before_X begins the event, so a call that never returns is on record with its arguments. All
 * four also run while nothing is recorded, to keep the counters and tables right. If an exception
 * or a longjmp leaves the real call, frame_abandon takes the place of the last two. */
#pragma once

#include "collectors/core/collector.h"
#include "mpi/library.h"
#include "mpi_calls.h"

enum call_form {
	FORM_BLOCKING,
	FORM_IMMEDIATE,
	FORM_PERSISTENT,
};

struct call;

struct call_info {
	const char *profiling_name; /* the C name starts at its second letter */
	enum call_form form;
	bool is_large;
	bool is_only_timed;
	void (*abandon)(struct call *call); /* in place of after_X; may be NULL */
};

extern const struct call_info call_infos[CALL_COUNT];

enum request_kind {
	REQUEST_OTHER,
	REQUEST_SEND,
	REQUEST_RECEIVE,
	REQUEST_COLLECTIVE,
	REQUEST_IO,
};

/* Fields of a record: see records.def. For a collective, `peer` is the root, `tag` the bytes
 * received and `sequence` the instance. */
struct envelope {
	int64_t comm;
	int64_t peer;
	int64_t tag;
	int64_t bytes;
	int64_t sequence;
};

/* What a blocking call does, or what a request stands for. */
struct operation {
	enum request_kind kind;
	bool is_foreseen; /* a receive whose record has the whole envelope */
	bool is_blind;	  /* a receive whose status says nothing */
	int part;	  /* see records.def */
	event_ref event;  /* the call that started it */
	struct envelope envelope;
	struct receive *receive; /* its place among the receives that await their numbers */
};

enum {
	CALL_OWN_SLOTS = 16,
};

/* The requests that a call may complete. */
struct completion {
	int count;
	word array;
	void *slots; /* the requests themselves, or copies of their handles */
	uint64_t serial;
	void *allocated;
	void *own_slots[CALL_OWN_SLOTS];
};

struct call {
	function next;
	const struct call_info *info;
	event_ref event;
	int result;
	struct frame *outer;
	const void *site;
	uint64_t poll_start;

	word request; /* where an immediate or persistent call puts its handle */
	word status;  /* the program's, or own_statuses */
	struct comm *comm;
	struct operation operation;
	union {
		struct envelope also_sent;
		struct completion completion;
		struct spawn *spawn;
		word freed_handle;
	};
	word own_statuses[(size_t)CALL_OWN_SLOTS * STATUS_MAX_BYTES / sizeof(word)];
};

/* The caller's address, and above it the route: see route.h. */
enum {
	ORIGIN_ROUTE_SHIFT = 60,
};

#define ORIGIN(route) ((word)__builtin_return_address(0) | (word)(route) << ORIGIN_ROUTE_SHIFT)

/* A real call in progress. It is apart from `struct call`, which the compiler folds away unless its
 * address is kept. */
struct frame {
	struct frame *outer;
	event_ref event;
	struct call *call; /* only if it has an `abandon` */
};

struct call_thread {
	struct frame *innermost;
	struct binding *binding; /* from a Fortran entry of ours until it returns */
	bool has_uncounted_polls;
};

extern FAST_THREAD_LOCAL struct call_thread call_thread;

static inline const char *call_name(const struct call *call)
{
	return call->info->profiling_name + 1;
}

static inline int64_t call_count(const struct call *call, word count)
{
	return call->info->is_large ? (int64_t)count : (int)count;
}

/* Has the library fill in a status even if the program ignores it. */
static inline void call_keep_status(struct call *call, word *status)
{
	if (*status == mpi.status_ignore)
		*status = (word)call->own_statuses;
	call->status = *status;
}
