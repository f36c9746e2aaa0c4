#include "display/tracks/streams.h"

#include "model/device_work.h"

int streams_begin(sqlite3 *db)
{
	return database_run(
		db,
		"CREATE TEMP TABLE track_gpu_work (process_id, device, stream, start,"
		" event_id, duration, name_id, launch,"
		" PRIMARY KEY (process_id, device, stream, start, event_id))"
		" WITHOUT ROWID;"
		"CREATE TEMP TABLE track_gpu_names (name_id INTEGER PRIMARY KEY);"
		"INSERT INTO track_gpu_names SELECT name_id FROM names WHERE family = %Q",
		role_family_word(FAMILY_DEVICE_WORK));
}

int streams_add(struct tracks *tracks, struct track place)
{
	long long process_id = place.process->id;

	if (database_run(
		    tracks->db,
		    "INSERT INTO track_gpu_work"
		    " SELECT process_id, device, stream, start, event_id, duration, name_id, launch"
		    " FROM track_threads t"
		    " CROSS JOIN track_id_ranges r ON r.thread_id = t.thread_id AND r.kind = %d"
		    " CROSS JOIN %s e ON event_id BETWEEN first AND last AND +e.thread_id = r.thread_id"
		    " WHERE process_id = %lld AND +name_id IN track_gpu_names ORDER BY 2, 3, 4, 5",
		    TRACK_STREAM, device_work_events, process_id) < 0)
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
					.process = place.process,
					.rank_id = place.rank_id,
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
