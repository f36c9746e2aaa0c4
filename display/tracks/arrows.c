#include "display/tracks/arrows.h"

#include "base/failure.h"
#include "base/progress.h"

enum {
	/* To an id that is further ahead, a seek is quicker than steps. */
	MAX_STEPPED_IDS = 32,
};

/* A rank's own file has its messages only as a view, whose rows have no numbers. A copy in
 * `schema` then hides the report's empty table. */
static int number_messages(sqlite3 *db, const char *schema)
{
	int64_t has_table;

	if (database_integer(db, &has_table, "SELECT EXISTS (SELECT 1 FROM _mpi_messages)") < 0)
		return -1;
	return has_table ? 0
			 : database_run(db,
					"CREATE TABLE %s._mpi_messages AS SELECT * FROM _mpi_pairs",
					schema);
}

int arrows_build(const struct tracks *tracks, const char *schema)
{
	progress_step("sorting messages and launches", 0);
	if (number_messages(tracks->db, schema) < 0)
		return -1;
	return database_run(
		tracks->db,
		"CREATE TABLE %s.track_arrows (event_id, arrow_end, number,"
		" PRIMARY KEY (event_id, arrow_end, number)) WITHOUT ROWID;"
		"INSERT INTO track_arrows"
		" SELECT recv_event - post_distance, %d, rowid FROM _mpi_messages"
		"  WHERE post_distance AND recv_event"
		" UNION ALL SELECT send_event, %d, rowid FROM _mpi_messages WHERE send_event"
		" UNION ALL SELECT recv_event, %d, rowid FROM _mpi_messages WHERE recv_event"
		" UNION ALL SELECT launch, %d, event_id FROM track_gpu_work WHERE launch"
		" UNION ALL SELECT event_id, %d, event_id FROM track_gpu_work WHERE launch"
		" ORDER BY 1, 2, 3",
		schema, ARROW_POST, ARROW_SEND, ARROW_RECEIVE, ARROW_LAUNCH, ARROW_WORK);
}

static int advance(struct arrow_reader *reader)
{
	int result = database_step(reader->rows);

	reader->next_id = result > 0 ? sqlite3_column_int64(reader->rows, 0) : INT64_MAX;
	return result;
}

static int seek(struct arrow_reader *reader, sqlite3 *db, int64_t event_id)
{
	if (!reader->rows)
		reader->rows = database_prepare(
			db,
			"SELECT event_id, arrow_end, number FROM track_arrows WHERE event_id >= ?");
	if (!reader->rows)
		return -1;
	sqlite3_reset(reader->rows);
	sqlite3_bind_int64(reader->rows, 1, event_id);
	return advance(reader);
}

int arrows_of(struct arrow_reader *reader, sqlite3 *db, int64_t event_id)
{
	int result = 0;

	if (reader->rows && event_id == reader->asked - 1)
		return 0;
	reader->found.count = 0;
	if (!reader->rows || event_id < reader->asked ||
	    reader->next_id < event_id - MAX_STEPPED_IDS)
		result = seek(reader, db, event_id);
	while (result >= 0 && reader->next_id <= event_id) {
		if (reader->next_id == event_id)
			*vector_push(&reader->found) =
				(struct arrow){sqlite3_column_int(reader->rows, 1),
					       sqlite3_column_int64(reader->rows, 2)};
		result = advance(reader);
	}
	reader->asked = event_id + 1;
	return result < 0 ? -1 : 0;
}

void arrow_reader_free(struct arrow_reader *reader)
{
	sqlite3_finalize(reader->rows);
	free(reader->found.items);
}

int arrows_read_message(sqlite3 *db, sqlite3_stmt **query, int64_t number, struct message *message)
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
