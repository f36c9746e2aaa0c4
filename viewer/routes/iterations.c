/* The routes about the main loops: the lengths of their iterations, and a usual one to compare
 * another with. */
#include "viewer/routes/routes.h"

#include "base/failure.h"

enum {
	/* A run may drift, so the usual iteration is sought near the one that it is to stand by. */
	NEIGHBOURS = 32,
	SLOWEST_LISTED = 8,
};

/* With more iterations than pixels, a bar is the slowest of several. */
static int put_loop(struct request *request, sqlite3_stmt *loop, int64_t width)
{
	long long loop_id = sqlite3_column_int64(loop, 0);
	long long count = sqlite3_column_int64(loop, 1);
	sqlite3 *db = request->session->db;
	FILE *out = request->out;

	fprintf(out, "{\"loop_id\":%lld,\"iterations\":%lld,\"usual_ns\":%lld,\"rank_ids\":[%s]",
		loop_id, count, (long long)sqlite3_column_int64(loop, 2), database_text(loop, 3));
	fputs(",\"bars\":", out);
	if (reply_rows(out, database_prepare(db,
					     "SELECT iteration, max(end - start) AS duration,"
					     " count(*) AS iterations FROM view_iterations"
					     " WHERE loop_id = %lld GROUP BY iteration / %lld",
					     loop_id, (long long)((count + width - 1) / width))) <
	    0)
		return -1;
	fputs(",\"slowest\":", out);
	if (reply_rows(out, database_prepare(db,
					     "SELECT iteration, end - start AS duration"
					     " FROM view_iterations WHERE loop_id = %lld"
					     " ORDER BY 2 DESC, 1 LIMIT %d",
					     loop_id, SLOWEST_LISTED)) < 0)
		return -1;
	putc('}', out);
	return 0;
}

int route_iterations(struct request *request)
{
	struct window window;
	bool has_items = false;
	int result;

	if (request_window(request, &window) < 0 || request_needs_analysis(request) < 0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *loop = database_prepare(
		request->session->db,
		"SELECT loop_id, iterations, usual_ns, (SELECT group_concat(rank_id) FROM"
		" view_loop_ranks r WHERE r.loop_id = l.loop_id) FROM view_loops l ORDER BY 1");

	fputs("{\"loops\":[", request->out);
	while ((result = database_step(loop)) > 0) {
		reply_comma(request->out, &has_items);
		if (put_loop(request, loop, window.width) < 0)
			return -1;
	}
	fputs("]}", request->out);
	return result;
}

int route_iteration(struct request *request)
{
	int64_t loop_id = 0;
	int64_t number = 0;

	if (request_integer(request, "loop_id", 0, INT32_MAX, &loop_id) < 0 ||
	    request_integer(request, "iteration", 0, UINT32_MAX, &number) < 0 ||
	    request_needs_analysis(request) < 0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		request->session->db,
		"SELECT iteration, start, end FROM view_iterations JOIN view_loops USING (loop_id)"
		" WHERE loop_id = %lld AND iteration BETWEEN ?1 - %d AND ?1 + %d"
		" ORDER BY iteration != ?1, abs(end - start - usual_ns), abs(iteration - ?1)",
		(long long)loop_id, NEIGHBOURS, NEIGHBOURS);
	int result = database_look_up(row, number);

	if (result < 0)
		return -1;
	if (!result || sqlite3_column_int64(row, 0) != number) {
		fail("there is no iteration %lld of this loop", (long long)number);
		return request_not_found(request);
	}
	fputs("{\"chosen\":", request->out);
	reply_object(request->out, row);
	fputs(",\"usual\":", request->out);
	if ((result = database_step(row)) > 0)
		reply_object(request->out, row);
	else
		fputs("null", request->out);
	putc('}', request->out);
	return result < 0 ? -1 : 0;
}
