/* MPI in OTF2. There, a peer is a rank of a communicator, a communicator is a list of places in
 * one list of all ranks, and each of those needs a location, traced or not.
 *
 * An inter-communicator becomes one communicator of both its groups. Communicator 0 has all ranks,
 * and takes the messages whose own communicator is not known.
 */
#include <string.h>

#include "common/record.h"
#include "export/otf2_archive.h"
#include "model/messages.h"

enum {
	ALL_RANKS = 0,
};

struct place {
	int64_t step;
	int64_t rank;
	OTF2_LocationRef location;
};

struct otf2_mpi {
	VECTOR(struct place) places;
	struct map comms;     /* by comm_id, the OTF2_CommRef */
	struct map positions; /* by (OTF2_CommRef, step, rank), the rank in it, plus 1 */
	sqlite3_stmt *collectives;
};

#define MEMBERS                                                                                    \
	"SELECT comm_id, m.step, rank, coalesce(name, made_by, '') "                               \
	"FROM communicator_members m JOIN communicators USING (comm_id) "                          \
	"WHERE rank IS NOT NULL ORDER BY comm_id, side, comm_rank"

static int64_t *position_at(struct otf2_mpi *mpi, int64_t comm, int64_t step, int64_t rank)
{
	const int64_t key[] = {comm, step, rank};

	return map_at(&mpi->positions, key, sizeof(key));
}

static int list_places(struct otf2_mpi *mpi, sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db, "SELECT step, rank FROM communicator_members WHERE rank IS NOT NULL "
		    "UNION SELECT step, rank FROM processes WHERE world_size ORDER BY 1, 2");
	int result;

	while ((result = database_step(row)) > 0) {
		struct place place = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
				      OTF2_UNDEFINED_LOCATION};

		*vector_push(&mpi->places) = place;
		*position_at(mpi, ALL_RANKS, place.step, place.rank) = (int64_t)mpi->places.count;
	}
	return result;
}

static int list_members(struct otf2_mpi *mpi, sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(db, MEMBERS);
	int64_t members = 0;
	int result;

	while ((result = database_step(row)) > 0) {
		int64_t comm_id = sqlite3_column_int64(row, 0);
		int64_t *comm = map_at(&mpi->comms, &comm_id, sizeof(comm_id));

		if (!*comm) {
			*comm = (int64_t)mpi->comms.count;
			members = 0;
		}
		*position_at(mpi, *comm, sqlite3_column_int64(row, 1),
			     sqlite3_column_int64(row, 2)) = ++members;
	}
	return result;
}

int otf2_mpi_begin(struct otf2 *otf2)
{
	sqlite3 *db = otf2->notes.tracks->db;
	struct otf2_mpi *mpi = otf2->mpi = allocate(1, sizeof(*mpi));

	if (list_places(mpi, db) < 0 || list_members(mpi, db) < 0 ||
	    database_run(db,
			 "CREATE TEMP TABLE otf2_collectives AS"
			 " SELECT event_id, lower(operation), comm_id, step, root, send_bytes,"
			 " recv_bytes FROM collectives;"
			 "CREATE INDEX temp.otf2_collective_order ON otf2_collectives (event_id)") <
		    0)
		return -1;
	mpi->collectives =
		database_prepare(db, "SELECT * FROM otf2_collectives WHERE event_id = ?");
	return mpi->collectives ? 0 : -1;
}

/* Gives the communicator to name, and returns the rank within it. */
static uint32_t locate(struct otf2_mpi *mpi, int64_t comm_id, int64_t step, int64_t rank,
		       OTF2_CommRef *comm)
{
	*comm = (OTF2_CommRef)*map_at(&mpi->comms, &comm_id, sizeof(comm_id));
	if (rank != RECORD_NULL && !*position_at(mpi, *comm, step, rank))
		*comm = ALL_RANKS;

	int64_t position = *position_at(mpi, *comm, step, rank);

	return position ? (uint32_t)position - 1 : OTF2_UNDEFINED_UINT32;
}

/* Finds the operation by a word in the call's name, so that MPI_Ibcast and MPI_Bcast_init are
 * broadcasts. Returns -1 for a call of which OTF2 has no kind. */
static int operation_of(const char *call)
{
	static const struct {
		const char *word;
		OTF2_CollectiveOp operation;
	} operations[] = {
		{"barrier", OTF2_COLLECTIVE_OP_BARRIER},
		{"bcast", OTF2_COLLECTIVE_OP_BCAST},
		{"allreduce", OTF2_COLLECTIVE_OP_ALLREDUCE},
		{"reduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK},
		{"reduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER},
		{"reduce", OTF2_COLLECTIVE_OP_REDUCE},
		{"allgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV},
		{"allgather", OTF2_COLLECTIVE_OP_ALLGATHER},
		{"gatherv", OTF2_COLLECTIVE_OP_GATHERV},
		{"gather", OTF2_COLLECTIVE_OP_GATHER},
		{"scatterv", OTF2_COLLECTIVE_OP_SCATTERV},
		{"scatter", OTF2_COLLECTIVE_OP_SCATTER},
		{"alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV},
		{"alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW},
		{"alltoall", OTF2_COLLECTIVE_OP_ALLTOALL},
		{"exscan", OTF2_COLLECTIVE_OP_EXSCAN},
		{"scan", OTF2_COLLECTIVE_OP_SCAN},
		{"_init", OTF2_COLLECTIVE_OP_CREATE_HANDLE},
		{"_create", OTF2_COLLECTIVE_OP_CREATE_HANDLE},
		{"dup", OTF2_COLLECTIVE_OP_CREATE_HANDLE},
		{"_split", OTF2_COLLECTIVE_OP_CREATE_HANDLE},
		{"_sub", OTF2_COLLECTIVE_OP_CREATE_HANDLE},
		{"_merge", OTF2_COLLECTIVE_OP_CREATE_HANDLE},
		{"_open", OTF2_COLLECTIVE_OP_CREATE_HANDLE},
		{"_allocate", OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE},
		{"_free", OTF2_COLLECTIVE_OP_DESTROY_HANDLE},
		{"_close", OTF2_COLLECTIVE_OP_DESTROY_HANDLE},
		{"_finalize", OTF2_COLLECTIVE_OP_DESTROY_HANDLE},
	};

	for (size_t index = 0; index < COUNT_OF(operations); index++)
		if (strstr(call, operations[index].word))
			return operations[index].operation;
	return -1;
}

/* Where a call starts several, all but the first take no time, since OTF2 cannot nest them. */
static int write_collectives(struct otf2 *otf2, OTF2_EvtWriter *writer, int64_t event_id,
			     OTF2_TimeStamp time, bool is_entering)
{
	sqlite3_stmt *row = otf2->mpi->collectives;
	int written = 0;
	int result;

	sqlite3_reset(row);
	sqlite3_bind_int64(row, 1, event_id);
	while ((result = database_step(row)) > 0) {
		int operation = operation_of(database_text(row, 1));
		OTF2_CommRef comm;

		if (operation < 0)
			continue;
		if (is_entering == !written++)
			OTF2_EvtWriter_MpiCollectiveBegin(writer, NULL, time);
		if (is_entering)
			return 0;

		uint32_t root =
			locate(otf2->mpi, database_nullable(row, 2), sqlite3_column_int64(row, 3),
			       database_nullable(row, 4), &comm);

		OTF2_EvtWriter_MpiCollectiveEnd(writer, NULL, time, operation, comm, root,
						sqlite3_column_int64(row, 5),
						sqlite3_column_int64(row, 6));
	}
	return result;
}

static int write_message(struct otf2 *otf2, OTF2_EvtWriter *writer, struct arrow arrow,
			 OTF2_TimeStamp time)
{
	struct message message;
	OTF2_CommRef comm;

	if (arrow.end == ARROW_POST) {
		OTF2_EvtWriter_MpiIrecvRequest(writer, NULL, time, arrow.number);
		return 0;
	}
	if (message_read(otf2->notes.tracks->db, &otf2->notes.message, arrow.number, &message) < 0)
		return -1;

	bool is_send = arrow.end == ARROW_SEND;
	uint32_t peer =
		locate(otf2->mpi, message.comm_id, is_send ? message.dst_step : message.src_step,
		       is_send ? message.dst_rank : message.src_rank, &comm);
	uint32_t tag = message.tag == RECORD_NULL ? OTF2_UNDEFINED_UINT32 : (uint32_t)message.tag;
	uint64_t bytes =
		message.bytes == RECORD_NULL ? OTF2_UNDEFINED_UINT64 : (uint64_t)message.bytes;

	if (is_send)
		OTF2_EvtWriter_MpiSend(writer, NULL, time, peer, comm, tag, bytes);
	else if (message.post_distance)
		OTF2_EvtWriter_MpiIrecv(writer, NULL, time, peer, comm, tag, bytes, arrow.number);
	else
		OTF2_EvtWriter_MpiRecv(writer, NULL, time, peer, comm, tag, bytes);
	return 0;
}

/* A rank is the location of its first MPI call. */
static void claim_place(struct otf2 *otf2, OTF2_EvtWriter *writer, const struct track *track)
{
	const struct rank *rank = otf2->notes.tracks->ranks.items[track->rank_id];
	int64_t position = *position_at(otf2->mpi, ALL_RANKS, rank->step, rank->number);

	if (position && otf2->mpi->places.items[position - 1].location == OTF2_UNDEFINED_LOCATION)
		OTF2_EvtWriter_GetLocationID(writer,
					     &otf2->mpi->places.items[position - 1].location);
}

int otf2_mpi_records(struct otf2 *otf2, OTF2_EvtWriter *writer, const struct track *track,
		     const struct walked_event *event, bool is_entering)
{
	struct arrow_reader *arrows = &otf2->notes.arrows;
	OTF2_TimeStamp time = otf2_time(otf2, is_entering ? event->start : event->end);

	if (is_entering)
		claim_place(otf2, writer, track);
	/* The messages between kernels are not MPI's. */
	if (track->kind == TRACK_STREAM)
		return 0;
	if (arrows_of(arrows, otf2->notes.tracks->db, event->event_id) < 0)
		return -1;
	vector_for_each(arrow, &arrows->found)
		if (arrow->end <= ARROW_RECEIVE && is_entering == (arrow->end != ARROW_RECEIVE) &&
		    write_message(otf2, writer, *arrow, time) < 0)
			return -1;
	return event->has_ended
		       ? write_collectives(otf2, writer, event->event_id, time, is_entering)
		       : 0;
}

typedef VECTOR(uint64_t) member_list;

/* Group 0 is the list of locations, and communicator N has group N + 1. */
static void define_comm(struct otf2 *otf2, OTF2_CommRef comm, OTF2_StringRef name,
			member_list *members)
{
	OTF2_GlobalDefWriter_WriteGroup(otf2->definitions, comm + 1, name,
					OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
					OTF2_GROUP_FLAG_NONE, members->count, members->items);
	OTF2_GlobalDefWriter_WriteComm(otf2->definitions, comm, name, comm + 1, OTF2_UNDEFINED_COMM,
				       OTF2_COMM_FLAG_NONE);
	members->count = 0;
}

static void define_places(struct otf2 *otf2, member_list *members)
{
	vector_for_each(place, &otf2->mpi->places) {
		if (place->location == OTF2_UNDEFINED_LOCATION) {
			AUTO_FREE char *name = format_text("rank %lld (no MPI calls here)",
							   (long long)place->rank);

			place->location = otf2_close_location(
				otf2, otf2_open_location(otf2), name, OTF2_LOCATION_TYPE_CPU_THREAD,
				otf2_location_group(otf2, name, OTF2_ROOT_NODE,
						    OTF2_UNDEFINED_LOCATION_GROUP));
		}
		*vector_push(members) = place->location;
	}
	OTF2_GlobalDefWriter_WriteGroup(otf2->definitions, 0, OTF2_EMPTY_STRING,
					OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
					OTF2_GROUP_FLAG_NONE, members->count, members->items);
	for (size_t index = 0; index < members->count; index++)
		members->items[index] = index;
}

static int define_comms(struct otf2 *otf2)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(otf2->notes.tracks->db, MEMBERS);
	OTF2_StringRef name = otf2_string(otf2, "all ranks");
	OTF2_CommRef comm = ALL_RANKS;
	int64_t comm_id = RECORD_NULL;
	member_list members = {0};
	int result;

	define_places(otf2, &members);
	while ((result = database_step(row)) > 0) {
		if (sqlite3_column_int64(row, 0) != comm_id) {
			define_comm(otf2, comm++, name, &members);
			comm_id = sqlite3_column_int64(row, 0);
			name = otf2_string(otf2, database_text(row, 3));
		}
		*vector_push(&members) =
			*position_at(otf2->mpi, ALL_RANKS, sqlite3_column_int64(row, 1),
				     sqlite3_column_int64(row, 2)) -
			1;
	}
	define_comm(otf2, comm, name, &members);
	free(members.items);
	return result;
}

int otf2_mpi_finish(struct otf2 *otf2, bool succeeded)
{
	struct otf2_mpi *mpi = otf2->mpi;

	if (!mpi)
		return 0;

	int result = succeeded && mpi->places.count ? define_comms(otf2) : 0;

	sqlite3_finalize(mpi->collectives);
	map_clear(&mpi->comms);
	map_clear(&mpi->positions);
	free(mpi->places.items);
	free(mpi);
	return result;
}
