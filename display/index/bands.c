#include "display/index/bands.h"

int bands_read(band_list *bands, sqlite3 *db, size_t first_id, size_t end_id, size_t size)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db,
		"SELECT CASE WHEN (SELECT min(step) FROM view_ranks) < (SELECT max(step) FROM view_ranks)"
		" THEN 'step ' || min(step) || ': ' ELSE '' END || min(rank) ||"
		" CASE WHEN count(*) > 1 THEN '–' || max(rank) ELSE '' END,"
		" CASE WHEN min(program) = max(program) THEN min(program) ELSE 'several' END,"
		" min(step), min(rank) FROM view_ranks WHERE rank_id >= %lld AND rank_id < %lld"
		" GROUP BY rank_id / %lld ORDER BY min(rank_id)",
		(long long)first_id, (long long)end_id, (long long)size);
	int result;

	while ((result = database_step(row)) > 0)
		*vector_push(bands) = (struct band){
			copy_text(database_text(row, 0)), copy_text(database_text(row, 1)),
			sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3)};
	return result;
}

void bands_free(band_list *bands)
{
	vector_for_each(band, bands) {
		free(band->ranks);
		free(band->program);
	}
	free(bands->items);
}
