#include "display/tracks/arrows.h"

#include "base/progress.h"
#include "model/messages.h"

enum {
	/* To an id that is further ahead, a seek is quicker than steps. */
	MAX_STEPPED_IDS = 32,
};

int arrows_build(const struct tracks *tracks, const char *schema)
{
	progress_step("sorting messages and launches", 0);
	if (messages_number(tracks->db, schema) < 0)
		return -1;
	return database_run(
		tracks->db,
		"CREATE TABLE %s.track_arrows (event_id, arrow_end, number,"
		" PRIMARY KEY (event_id, arrow_end, number)) WITHOUT ROWID;"
		"INSERT INTO track_arrows"
		" SELECT post_event, %d, number FROM %s WHERE post_event"
		" UNION ALL SELECT send_event, %d, number FROM %s WHERE send_event"
		" UNION ALL SELECT recv_event, %d, number FROM %s WHERE recv_event"
		" UNION ALL SELECT launch, %d, event_id FROM track_gpu_work WHERE launch"
		" UNION ALL SELECT event_id, %d, event_id FROM track_gpu_work WHERE launch"
		" ORDER BY 1, 2, 3",
		schema, ARROW_POST, message_events, ARROW_SEND, message_events, ARROW_RECEIVE,
		message_events, ARROW_LAUNCH, ARROW_WORK);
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
