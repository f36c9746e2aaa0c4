#include "collectors/core/writer.h"

/* Here the writers tell of the past: the window may have closed again before the call returned. */
#define writer_enter_event writer_enter_late
#include "mpi/missed.h"

static FAST_THREAD_LOCAL struct {
	const struct call_info *info; /* NULL if no call is kept */
	uint32_t type;
	uint64_t past_opening; /* the latest that was known to have come */
	union {
		struct record_mpi_send send;
		struct record_mpi_isend isend;
		struct record_mpi_receive receive;
		struct record_mpi_wait wait;
		struct record_mpi_collective collective;
	} fields;
} missed;

/* Whether a window has opened since this was last asked. Between windows it reads no clock. */
static bool window_has_opened(void)
{
	const struct session *session = trace_core_session();
	uint64_t opening = session ? session->opened_ticks : 0;

	if (likely(opening == missed.past_opening) || ticks_now() < opening)
		return false;
	missed.past_opening = opening;
	return true;
}

static void keep(const struct call_info *info, uint32_t type)
{
	window_has_opened();
	missed.info = info;
	missed.type = type;
}

OUT_OF_LINE void missed_mpi_call(const struct call_info *info)
{
	keep(info, TYPE_MPI_CALL);
}

OUT_OF_LINE void missed_mpi_send(const struct call_info *info, struct record_mpi_send fields)
{
	keep(info, TYPE_MPI_SEND);
	missed.fields.send = fields;
}

OUT_OF_LINE void missed_mpi_isend(const struct call_info *info, struct record_mpi_isend fields)
{
	keep(info, TYPE_MPI_ISEND);
	missed.fields.isend = fields;
}

OUT_OF_LINE void missed_mpi_receive(const struct call_info *info, struct record_mpi_receive fields)
{
	keep(info, TYPE_MPI_RECEIVE);
	missed.fields.receive = fields;
}

OUT_OF_LINE void missed_mpi_wait(const struct call_info *info, struct record_mpi_wait fields)
{
	keep(info, TYPE_MPI_WAIT);
	missed.fields.wait = fields;
}

OUT_OF_LINE void missed_mpi_collective(const struct call_info *info,
				       struct record_mpi_collective fields)
{
	keep(info, TYPE_MPI_COLLECTIVE);
	missed.fields.collective = fields;
}

OUT_OF_LINE event_ref missed_begin(const struct call_info *info)
{
	bool is_kept = missed.info == info;

	missed.info = NULL;
	if (!is_kept || !window_has_opened() || trace_core_gate.process_paused)
		return 0;

	struct text name = TEXT_CONSTANT(info->profiling_name + 1);
	uint64_t start = missed.past_opening;

	switch (missed.type) {
	case TYPE_MPI_SEND:
		return record_mpi_send_at(name, missed.fields.send, start);
	case TYPE_MPI_ISEND:
		return record_mpi_isend_at(name, missed.fields.isend, start);
	case TYPE_MPI_RECEIVE:
		return record_mpi_receive_at(name, missed.fields.receive, start);
	case TYPE_MPI_WAIT:
		return record_mpi_wait_at(name, missed.fields.wait, start);
	case TYPE_MPI_COLLECTIVE:
		return record_mpi_collective_at(name, missed.fields.collective, start);
	default:
		return record_mpi_call_at(name, start);
	}
}
