#include "model/messages.h"

#include "base/failure.h"
#include "base/memory.h"

const char message_events[] = "(SELECT rowid AS number, send_event, recv_event,"
			      " recv_event - nullif(post_distance, 0) AS post_event"
			      " FROM _mpi_messages)";

/* A rank's own file has its messages only as a view, whose rows have no numbers. A copy in
 * `schema` then hides the report's empty table. */
int messages_number(sqlite3 *db, const char *schema)
{
	int64_t has_table;

	if (database_integer(db, &has_table, "SELECT EXISTS (SELECT 1 FROM _mpi_messages)") < 0)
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
			"FROM _mpi_messages WHERE rowid = ?");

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
