/* Call paths, for any collector: which calls get one, and taking it. docs/call-paths.md has the
 * rules. Link with the `sites` dependency, and see the end of this file.
 *
 * A call is long if it ends long after the one before it did: it waited, or it follows a stretch
 * of work. That is known only at its end, too late for the call that began the stretch, and for one
 * that never returns. So those two are expected to be where they were the last time. */
#pragma once

#include "collectors/core/writer.h"

enum {
	PATH_SITE_BITS = 14,
	/* So many calls from a site get a path when it is new, and after each long call there. */
	PATH_WATCHED_CALLS = 8,
};

/* Sites are told apart only well enough to guess by: by a word, and by the depth of the stack. */
#define PATH_PLACE(word) ((uintptr_t)(word) + ((uintptr_t)__builtin_dwarf_cfa() << 20))

struct path_watch {
	uint64_t long_after; /* the ticks after which the next call's end makes it long */
	uint32_t sites;	     /* the latest call's in the low half, and that of the call before */
	uint32_t countdown;  /* to the call that is expected to come before a long one */
};

#pragma GCC visibility push(hidden)
extern FAST_THREAD_LOCAL struct path_watch path_watch;
extern _Atomic uint8_t path_site_calls[1 << PATH_SITE_BITS];
extern uint64_t path_long_ticks;

bool path_weigh_guess(void);
bool path_weigh_long_call(uint64_t end);

/* Whether this thread has saved up for a path that no rule asks for. */
bool path_is_paid_for(void);

/* For an event that still grows, as a loop of polls does: it is long once it has lasted long. */
bool path_is_due_during(uint64_t start, uint64_t now);
#pragma GCC visibility pop

static inline bool path_is_due_before(uintptr_t place)
{
	uint32_t site = (uint32_t)(place * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PATH_SITE_BITS));

	path_watch.sites = path_watch.sites << 16 | site;
	/* Relaxed: it only guides a guess. */
	return unlikely(!--path_watch.countdown ||
			atomic_load_explicit(&path_site_calls[site], memory_order_relaxed) <
				PATH_WATCHED_CALLS) &&
	       path_weigh_guess();
}

static inline bool path_is_due_after(uint64_t end)
{
	if (unlikely(end > path_watch.long_after))
		return path_weigh_long_call(end);
	path_watch.long_after = end + path_long_ticks;
	return false;
}

/* What tells CUDA's frames from the program's, where the runtime is linked statically. */
struct path_call {
	const char *name;
	const char *kernel_symbol; /* NULL unless it is a launch */
};

/* Gives this thread's event the present stack, unless it has one. `cuda` is NULL for a call of any
 * other library. Keeps errno. */
void path_record(event_ref event, const struct path_call *cuda);

/* The two halves for a library other than CUDA. The second also ends the event, which may be 0. */
static inline void path_begin_call(event_ref event, uintptr_t place)
{
	if (likely(event) && path_is_due_before(place))
		path_record(event, NULL);
}

static inline void path_end_call(event_ref event)
{
	if (unlikely(!event))
		return;

	uint64_t end = ticks_now();

	event_end_at(event, end);
	if (path_is_due_after(end))
		path_record(event, NULL);
}
