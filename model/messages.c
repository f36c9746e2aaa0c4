#include "model/messages.h"

#include "base/failure.h"
#include "base/memory.h"

/* The first number of a message between kernels. */
#define FIRST_OF_KERNELS "1000000000000"

const char message_events[] =
	"(SELECT rowid AS number, send_event, recv_event,"
	" recv_event - nullif(post_distance, 0) AS post_event FROM _mpi_messages"
	" UNION ALL SELECT number, send_event, recv_event, NULL FROM _kernel_messages)";

/* A collective has one from the kernel that came last to each that waited for it. */
static int number_between_kernels(sqlite3 *db, const char *schema)
{
	return database_run(
		db,
		"CREATE TABLE %s._kernel_messages (number INTEGER PRIMARY KEY, src_step, src_rank,"
		" dst_step, dst_rank, bytes, send_event, recv_event);"
		"WITH runs AS (SELECT * FROM _nccl_runs LIMIT -1), pairs AS ("
		" SELECT s.kernel AS send_event, r.kernel AS recv_event, s.bytes FROM runs s JOIN runs r"
		" USING (meeting) WHERE s.operation = 'send' AND r.operation = 'receive'"
		" UNION ALL SELECT late_event, event_id, NULL FROM nccl_transfers WHERE late_event"
		" AND event_id IN (SELECT kernel FROM runs WHERE operation = 'collective')) "
		"INSERT INTO _kernel_messages SELECT " FIRST_OF_KERNELS
		" + row_number() OVER (), s.step,"
		" s.rank, r.step, r.rank, bytes, send_event, recv_event FROM pairs"
		" CROSS JOIN _gpu_event s ON s.event_id = send_event"
		" CROSS JOIN _gpu_event r ON r.event_id = recv_event",
		schema);
}

/* A rank's own file has its messages only as a view, whose rows have no numbers. A copy in
 * `schema` then hides the report's empty table. */
int messages_number(sqlite3 *db, const char *schema)
{
	int64_t has_table;

	if (number_between_kernels(db, schema) < 0 ||
	    database_integer(db, &has_table, "SELECT EXISTS (SELECT 1 FROM _mpi_messages)") < 0)
		return -1;
	return has_table ? 0
			 : database_run(db,
					"CREATE TABLE %s._mpi_messages AS SELECT * FROM _mpi_pairs",
					schema);
}

int message_read(sqlite3 *db, sqlite3_stmt **query, int64_t number, struct message *message)
{
	if (!*query)
		*query = database_prepare(
			db,
			"SELECT comm_id, step, src_rank, step + step_distance, dst_rank, tag, bytes,"
			" send_event, recv_event, coalesce(post_distance, 0) "
			"FROM _mpi_messages WHERE rowid = ?1 UNION ALL "
			"SELECT NULL, src_step, src_rank, dst_step, dst_rank, NULL, bytes, send_event,"
			" recv_event, 0 FROM _kernel_messages WHERE number = ?1");

	int64_t *fields[] = {&message->comm_id,	     &message->src_step,   &message->src_rank,
			     &message->dst_step,     &message->dst_rank,   &message->tag,
			     &message->bytes,	     &message->send_event, &message->recv_event,
			     &message->post_distance};
	int result = database_look_up(*query, number);

	if (result <= 0)
		return result < 0 ? -1 : fail("a message is missing");
	for (int index = 0; index < (int)COUNT_OF(fields); index++)
		*fields[index] = database_nullable(*query, index);
	return 0;
}
