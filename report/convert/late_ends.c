/* Ends that come after their event's row was written. They are applied when all rows are. */
#include "report/convert/conversion.h"

static const struct column columns[] = {
	{"event_id", COLUMN_EVENT, false},
	{"end", COLUMN_TIME, false},
	{"count", COLUMN_INT, false},
};

static const struct table late_ends = {"temp.late_ends", columns, COUNT_OF(columns), false};

void late_end_add(struct conversion *conversion, int64_t event_id, int64_t end_ns, int64_t count)
{
	struct row_batch *batch = &conversion->late_ends;

	if (!batch->table) {
		row_batch_init(batch, conversion->db, &late_ends);
		conversion->has_late_ends = true;
		batch->failed =
			database_run(conversion->db, "CREATE TABLE %s (event_id, end, count)",
				     late_ends.name) < 0;
	}
	row_batch_add_copy(
		batch,
		(union cell[]){{.integer = event_id}, {.integer = end_ns}, {.integer = count}});
}

static int update_end(sqlite3_stmt *update, int64_t event_id, int64_t end_ns, int64_t count)
{
	sqlite3_bind_int64(update, 1, event_id);
	sqlite3_bind_int64(update, 2, end_ns);
	sqlite3_bind_int64(update, 3, count);

	int result = database_step(update);

	sqlite3_reset(update);
	return result;
}

static int apply_listed(sqlite3 *db, sqlite3_stmt *update)
{
	AUTO_FINALIZE sqlite3_stmt *end = database_prepare(db, "SELECT * FROM %s", late_ends.name);
	int result = 0;

	while (result == 0 && (result = database_step(end)) > 0)
		result = update_end(update, sqlite3_column_int64(end, 0),
				    sqlite3_column_int64(end, 1), sqlite3_column_int64(end, 2));
	return result;
}

int apply_late_ends(struct conversion *conversion)
{
	AUTO_FINALIZE sqlite3_stmt *update = database_prepare(
		conversion->db,
		"UPDATE _events SET duration = max(0, ?2 - start), count = max(count, ?3) "
		"WHERE event_id = ?1 AND (duration IS NULL OR ?3 > count)");

	if (!update || (conversion->has_late_ends && apply_listed(conversion->db, update) < 0))
		return -1;
	vector_for_each(fold, &conversion->summary.folds) {
		int64_t id = conversion_event_id(conversion, fold->event);

		if (id != RECORD_NULL && fold->end &&
		    update_end(update, id, conversion_ns(conversion, fold->end), fold->count) < 0)
			return -1;
	}
	return database_run(
		conversion->db,
		"UPDATE _events SET duration = max(0, (SELECT end FROM _far_ends f "
		"WHERE f.event_id = _events.event_id) - start) "
		"WHERE event_id IN (SELECT event_id FROM _far_ends) AND duration IS NULL");
}
