/* How a meaning records its call. */
#pragma once

#include "collectors/sites/sites.h"
#include "mpi/call.h"
#include "mpi/missed.h"
#include "mpi/poll.h"
#include "record_writers.h"

/* Begins the call's event as a record of this type, with these fields. */
#define CALL_BEGIN(call, type, ...)                                                                \
	do {                                                                                       \
		call_begun(call, record_##type(TEXT_CONSTANT(call_name(call)),                     \
					       (struct record_##type){__VA_ARGS__}));              \
		if (unlikely(!(call)->event))                                                      \
			missed_##type((call)->info, (struct record_##type){__VA_ARGS__});          \
	} while (0)

WRITER_INLINE void call_begun(struct call *call, event_ref event)
{
	call->event = event;
	if (unlikely(call_thread.has_uncounted_polls))
		poll_write_counts();
	if (unlikely(call->site))
		site_record(event, call->site);
}

static inline bool call_succeeded(const struct call *call)
{
	return likely(call->result == 0);
}

/* Whether the call succeeded and set this flag, or has none. */
static inline bool call_flag(const struct call *call, word flag)
{
	return call_succeeded(call) && (!flag || int_at(flag, 0));
}

static inline uint64_t dropped_parts(void)
{
	const struct writer *writer = trace_core_writer;

	/* Relaxed: only this thread writes it. */
	return writer && writer->ring
		       ? atomic_load_explicit(&writer->ring->dropped_parts, memory_order_relaxed)
		       : 0;
}

/* Follows a row whose absence would tell merge that all went as foreseen. */
static inline void doubt_if_dropped(event_ref event, uint64_t dropped_before)
{
	if (unlikely(dropped_parts() != dropped_before) && event)
		trace_core_record(FACT_MPI_DOUBT(.event = event));
}

/* Says once that memory ran out. */
void note_no_memory(void);
