#include "display/tracks/streams.h"

int streams_begin(sqlite3 *db)
{
	return database_run(db,
			    "CREATE TEMP TABLE track_gpu_work (process_id, device, stream, start,"
			    " event_id, duration, name_id, launch,"
			    " PRIMARY KEY (process_id, device, stream, start, event_id))"
			    " WITHOUT ROWID");
}

int streams_add(struct tracks *tracks, const struct traced_process *process, int64_t first_event,
		int64_t last_event)
{
	long long process_id = process->process_id;

	if (database_run(tracks->db,
			 "INSERT INTO track_gpu_work SELECT %lld, " WORK_DEVICE ", " WORK_STREAM
			 ", e.start,"
			 " e.event_id, e.duration, e.name_id, " WORK_LAUNCH " FROM _events e"
			 " CROSS JOIN _names n ON n.name_id = e.name_id AND n.source = 'gpu'"
			 " CROSS JOIN _threads t ON t.thread_id = e.thread_id" WORK_JOINS
			 "WHERE e.event_id BETWEEN %lld AND %lld AND t.process_id = %lld "
			 "ORDER BY 2, 3, 4, 5",
			 process_id, (long long)first_event, (long long)last_event, process_id) < 0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *stream =
		database_prepare(tracks->db,
				 "SELECT device, stream, count(*) FROM track_gpu_work "
				 "WHERE process_id = %lld GROUP BY device, stream",
				 process_id);
	int result;

	while ((result = database_step(stream)) > 0) {
		struct track *track = vector_push(&tracks->list);

		*track = (struct track){.kind = TRACK_STREAM,
					.process = process,
					.device = sqlite3_column_int64(stream, 0),
					.stream = sqlite3_column_int64(stream, 1),
					.length = sqlite3_column_int64(stream, 2)};
		track->name = track->device < 0 ? copy_text("GPU, outside streams")
						: format_text("GPU %lld, stream %lld",
							      (long long)track->device,
							      (long long)track->stream);
	}
	return result;
}

sqlite3_stmt *streams_prepare_lookup(sqlite3 *db)
{
	return database_prepare(db, "SELECT " WORK_DEVICE ", " WORK_STREAM ", " WORK_LAUNCH
				    ", coalesce(c.bytes, m.bytes) FROM _events e" WORK_JOINS
				    "WHERE e.event_id = ?1");
}
