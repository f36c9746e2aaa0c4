#include "display/index/matrix.h"

#include "base/failure.h"
#include "base/map.h"
#include "base/progress.h"
#include "model/scan.h"

struct matrix {
	struct map bands; /* by step and rank, plus 1 */
	struct {
		long long messages;
		long long bytes;
	} cells[MAX_BANDS + 1][MAX_BANDS + 1];
};

static int64_t band_of(const struct matrix *matrix, const int64_t *step_and_rank)
{
	const int64_t *band = map_find(&matrix->bands, step_and_rank, 2 * sizeof(*step_and_rank));

	return band ? *band : 0;
}

static void add_message(void *context, const int64_t *values)
{
	struct matrix *matrix = context;
	__auto_type cell = &matrix->cells[band_of(matrix, values)][band_of(matrix, values + 2)];

	cell->messages += values[5];
	cell->bytes += values[4];
}

int matrix_build(const struct tracks *tracks, const char *schema)
{
	const struct excerpt *excerpt = &tracks->excerpt;
	AUTO_FREE struct matrix *matrix = allocate(1, sizeof(*matrix));
	AUTO_FREE char *within =
		format_text("messages WHERE coalesce(send_start, recv_end) BETWEEN %lld AND %lld",
			    (long long)excerpt->from, (long long)excerpt->to);
	AUTO_FREE char *unsummed = format_text(
		"%s AND (step, src_rank) NOT IN (SELECT step, rank FROM raw_totals)", within);
	AUTO_FREE char *summed =
		format_text("raw_totals WHERE messages AND end > %lld AND start < %lld",
			    (long long)excerpt->from, (long long)excerpt->to);
	bool is_whole_run = excerpt->from == INT64_MIN && excerpt->to == INT64_MAX;

	for (size_t index = 0; index < tracks->ranks.count; index++) {
		const int64_t key[] = {tracks->ranks.items[index]->step,
				       tracks->ranks.items[index]->number};

		*map_at(&matrix->bands, key, sizeof(key)) =
			(int64_t)(index / band_ranks(tracks->ranks.count)) + 1;
	}
	if (tracks->model.has_totals && !is_whole_run)
		say("totals have only whole intervals, so the matrix may count messages from outside --time");
	progress_step("counting messages", 0);

	int result =
		scan_rows(tracks->db, "step, src_rank, dst_step, dst_rank, coalesce(bytes, 0), 1",
			  tracks->model.has_totals ? unsummed
			  : is_whole_run	   ? "messages"
						   : within,
			  add_message, matrix)
			?: scan_rows(
				   tracks->db,
				   "step, rank, peer_step, peer, coalesce(sent_bytes, 0), messages",
				   summed, add_message, matrix);

	if (result == 0)
		result = database_run(
			tracks->db,
			"CREATE TABLE %s.view_matrix (sender, receiver, messages, bytes)", schema);
	for (int sender = 0; sender <= MAX_BANDS; sender++)
		for (int receiver = 0; receiver <= MAX_BANDS; receiver++)
			if (result == 0 && matrix->cells[sender][receiver].messages)
				result = database_run(
					tracks->db,
					"INSERT INTO view_matrix VALUES (%d, %d, %lld, %lld)",
					sender - 1, receiver - 1,
					matrix->cells[sender][receiver].messages,
					matrix->cells[sender][receiver].bytes);
	map_clear(&matrix->bands);
	return result;
}
