/* Reads and writes of MPI-IO. */
#include "mpi/event.h"
#include "mpi/request.h"

void before_file_collective(struct call *call, word file)
{
	collective_begin(call, comm_find_object(OBJECT_FILE, file), RECORD_NULL, RECORD_NULL,
			 RECORD_NULL);
}

void before_io(struct call *call, word handle, int flags, word offset, blocks data, word *status)
{
	struct comm *file = comm_find_object(OBJECT_FILE, handle);
	int64_t bytes = file->size ? same_bytes(call, data) : RECORD_NULL;

	if (flags & IO_COLLECTIVE)
		collective_begin(call, file, RECORD_NULL, RECORD_NULL, RECORD_NULL);
	else
		before_timed(call);
	record_mpi_io(call->event, (struct record_mpi_io){file->number, flags & IO_WRITE,
							  (int64_t)offset, bytes});
	call->operation = (struct operation){
		.kind = REQUEST_IO, .event = call->event, .envelope = {.bytes = bytes}};
	if (status)
		call_keep_status(call, status);
	else
		file->split_access = call->operation;
}

void before_io_end(struct call *call, word handle, word *status)
{
	before_timed(call);
	call->operation = comm_find_object(OBJECT_FILE, handle)->split_access;
	call_keep_status(call, status);
}

OUT_OF_LINE void io_finish(const struct operation *operation, word status, event_ref event)
{
	int64_t moved = operation->envelope.bytes > 0 && status ? status_bytes(status) : -1;

	if (operation->event && moved >= 0 && moved < operation->envelope.bytes)
		record_mpi_io_short(event, (struct record_mpi_io_short){operation->event, moved});
}

void after_io(struct call *call)
{
	if (call->info->form == FORM_BLOCKING && call_succeeded(call))
		io_finish(&call->operation, call->status, call->event);
	after_request(call);
}
