/* How a call of the C library is described, timed and recorded.
 *
 * Every wrapped function takes and returns only integers and pointers, so one function that passes
 * six machine words serves them all. None of this allocates, takes a lock of the program's or is a
 * cancellation point: it may run inside an allocator, in a signal handler or after vfork.
 */
#pragma once

#include "collectors/core/collector.h"

typedef long raw; /* an integer or a pointer, as it is passed */
typedef raw (*libc_function)(raw, raw, raw, raw, raw, raw);

/* What a call is about. */
enum subject {
	ON_NOTHING,
	ON_ADDRESS,
	ON_DESCRIPTOR,
	ON_STREAM,
	ON_PATH,
};

/* What it returns. */
enum result {
	GIVES_NOTHING,
	GIVES_STATUS,	      /* an int, negative on failure */
	GIVES_ERROR,	      /* 0 or an errno */
	GIVES_SIZE,	      /* a count of bytes, negative on failure */
	GIVES_INT_SIZE,	      /* the same, as an int */
	GIVES_ITEMS,	      /* a count of items, whose size is in the argument `extra` */
	GIVES_LINE,	      /* its first argument, filled, or NULL */
	GIVES_STATUS_OF_LINE, /* a status; its first argument is the text written */
	GIVES_CHARACTER,      /* the one written, negative on failure */
	GIVES_FIELDS, /* a count of fields, negative on failure and at the end of the file */
	GIVES_DESCRIPTOR,
	GIVES_STREAM,
};

struct call {
	const char *name;
	const char *symbol; /* what is called in the end */
	uint8_t type;	    /* of its record */
	uint8_t subject;
	uint8_t argument; /* the one that has the subject */
	uint8_t result;
	uint8_t extra;
	bool closes;
	_Atomic libc_function next;
};

/* Starts to record, in a process that wants it. */
void calls_start(void);

/* Where the core puts the function, for a symbol that is not exported; else NULL. */
void *_Atomic *optional_target(const char *symbol);

/* The next definition of the call's symbol, or NULL. */
libc_function call_find_next(struct call *call);

static inline libc_function call_next(struct call *call)
{
	/* Relaxed: every thread finds the same address. */
	libc_function next = atomic_load_explicit(&call->next, memory_order_relaxed);

	return likely(next) ? next : call_find_next(call);
}

/* Makes the call for a wrapper that will return to `caller`. */
raw call_timed(struct call *call, const raw arguments[6], const void *caller);

/* Adds a call that moved `bytes` to the totals, with no time and no event. */
void call_counted(const struct call *call, const raw arguments[6], int64_t bytes);
