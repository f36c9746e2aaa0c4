/* Whether threads were still getting on with MPI where their record ends. */
#pragma once

#include "model/events.h"

/* The thread's last MPI call, or 0. */
uint32_t progress_last_call(const struct model *model, uint32_t thread);

/* Whether the call is MPI_Test, MPI_Iprobe or one of their kin. */
bool progress_is_poll(const struct model *model, uint32_t call);

/* The time of a call that never ended, or of a loop of polls that went on to the end of the record.
 * A transfer that was only queued is taken never to have ended. For any other call it is empty. */
struct span progress_stuck_span(const struct model *model, uint32_t call);

/* Whether a thread of the same process finished an MPI call, other than a poll, in the record's
 * last `recent_ns`. */
bool progress_was_made(const struct model *model, uint32_t thread, int64_t recent_ns);

/* For how long a thread of the same process had been in a call to CUDA or NCCL; 0 if none was. */
int64_t progress_held_by_device_ns(const struct model *model, uint32_t thread);

/* Whether another thread of the process has used MPI, and is not held in a call of `held_ns`. */
bool progress_has_other_thread(const struct model *model, uint32_t thread, int64_t held_ns);
