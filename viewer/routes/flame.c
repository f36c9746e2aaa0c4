/* A tree for a flame graph, of CPU samples or of nested events. */
#include "viewer/routes/routes.h"

#include "base/failure.h"
#include "display/index/sums.h"

/* A root's id is negative, as call_tree.h has it. */
static sqlite3_stmt *prepare_events(sqlite3 *db)
{
	return database_prepare(
		db,
		"WITH roots (id, name) AS"
		" (VALUES (-1 - %d, 'threads'), (-1 - %d, 'start/end ranges'), (-1 - %d, 'GPU streams')) "
		"SELECT id, NULL AS parent_id, name, '' AS source, '' AS family, sum(total_ns) AS total_ns,"
		" NULL AS count FROM roots JOIN view_calls ON caller_id = id GROUP BY id "
		"UNION ALL SELECT call_id, caller_id, coalesce(substr(name, 1, 300), %Q),"
		" coalesce(source, ''), coalesce(family, ''), total_ns, calls"
		" FROM view_calls LEFT JOIN names USING (name_id)",
		TRACK_THREAD, TRACK_RANGES, TRACK_STREAM, OTHER_NAMES);
}

/* Each sampled stack gives its time to all of its callers. A frame has the family of the
 * traced call of its name, which a library may spell in other letters, or with a P in front. */
static sqlite3_stmt *prepare_samples(sqlite3 *db, const struct window *window)
{
	return database_prepare(
		db,
		"WITH RECURSIVE up (stack_id, total_ns, count) AS ("
		" SELECT stack_id, sum(period_ns), count(*) FROM samples"
		"  WHERE time BETWEEN %lld AND %lld GROUP BY stack_id"
		" UNION ALL SELECT caller_id, total_ns, count FROM up JOIN stack_frames USING (stack_id)"
		"  WHERE caller_id IS NOT NULL), "
		"calls AS (SELECT lower(prefix || name) AS spelling, min(family) AS family"
		" FROM names, (SELECT '' AS prefix UNION SELECT 'p') WHERE family IN (%Q, %Q) GROUP BY 1) "
		"SELECT stack_id AS id, caller_id AS parent_id, substr(function, 1, 300) AS name,"
		" 'sample' AS source, coalesce(family, '') AS family, total_ns, count "
		"FROM (SELECT stack_id, sum(total_ns) AS total_ns, sum(count) AS count FROM up GROUP BY 1)"
		" JOIN stack_frames USING (stack_id)"
		" LEFT JOIN calls ON spelling = lower(rtrim(function, '_'))",
		(long long)window->from, (long long)window->to,
		role_family_word(FAMILY_COMMUNICATION), role_family_word(FAMILY_DEVICE_CALL));
}

int route_flame(struct request *request)
{
	const char *kind = request_text(request, "of");
	sqlite3 *db = request->session->db;
	bool of_samples = strcmp(kind, "samples") == 0;
	struct window window;

	if (request_window(request, &window) < 0)
		return -1;
	if (!of_samples && strcmp(kind, "events") != 0) {
		fail("`of` must be samples or events");
		return request_is_bad(request);
	}
	fputs("{\"nodes\":", request->out);
	if (reply_rows(request->out,
		       of_samples ? prepare_samples(db, &window) : prepare_events(db)) < 0)
		return -1;
	putc('}', request->out);
	return 0;
}
