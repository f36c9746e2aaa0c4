/* A call that began while recording was off, and was under way when a window opened. It is recorded
 * when it returns, as if it had begun at the opening. Otherwise its wait would pass for work. */
#pragma once

#include "mpi/call.h"
#include "record_writers.h"

/* These keep the record with which a call could not be begun. */
void missed_mpi_call(const struct call_info *info);
void missed_mpi_send(const struct call_info *info, struct record_mpi_send fields);
void missed_mpi_isend(const struct call_info *info, struct record_mpi_isend fields);
void missed_mpi_receive(const struct call_info *info, struct record_mpi_receive fields);
void missed_mpi_wait(const struct call_info *info, struct record_mpi_wait fields);
void missed_mpi_collective(const struct call_info *info, struct record_mpi_collective fields);

/* Returns the call's event, or 0 if no window opened during the call. */
event_ref missed_begin(const struct call_info *info);

/* For when the real call has returned. */
WRITER_INLINE void call_catch_up(struct call *call)
{
	if (likely(call->event))
		return;
	call->event = missed_begin(call->info);
	/* The rows that would have followed the call's start are missing, so a receive needs its
	 * own. */
	call->operation.is_foreseen = false;
}
