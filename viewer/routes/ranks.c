/* The routes that compare ranks: where each one's time went, and when it waited or made others. */
#include "viewer/routes/routes.h"

#include "base/failure.h"
#include "base/rank_list.h"
#include "display/index/outliers.h"
#include "display/index/wait_times.h"

enum {
	MAX_WAIT_CELLS = 4 * 1024 * 1024,
};

static const char *const measure_words[WAIT_MEASURES] = {"waiting", "blame"};

static int put_wait_totals(FILE *out, struct wait_reader *waits, size_t rank_id,
			   const struct window *window)
{
	for (int measure = 0; measure < WAIT_MEASURES; measure++) {
		int64_t before_ns;
		int64_t total_ns;

		if (wait_times_until(waits, rank_id, measure, window->from, &before_ns) < 0 ||
		    wait_times_until(waits, rank_id, measure, window->to, &total_ns) < 0)
			return -1;
		fprintf(out, ",\"%s_ns\":%lld", measure_words[measure],
			(long long)(total_ns - before_ns));
	}
	return 0;
}

static int put_rank(struct request *request, struct wait_reader *waits, size_t rank_id,
		    const struct window *window, const struct time_split *split)
{
	fprintf(request->out,
		"%s{\"recorded_ns\":%lld,\"computing_ns\":%lld,\"mpi_ns\":%lld,\"gpu_ns\":%lld",
		rank_id ? "," : "", (long long)split->recorded_ns,
		(long long)sums_computing_ns(split), (long long)split->lane_ns[RANK_IN_MPI],
		(long long)split->lane_ns[RANK_GPU_BUSY]);
	if (request->analysis.state == ANALYSIS_READY &&
	    put_wait_totals(request->out, waits, rank_id, window) < 0)
		return -1;
	putc('}', request->out);
	return 0;
}

int route_ranks(struct request *request)
{
	struct wait_reader waits = {.db = request->session->db};
	struct window window;
	AUTO_FREE struct time_split *splits =
		allocate(request->layout->ranks.count, sizeof(*splits));
	outlier_list outliers = {0};
	int result = request_window(request, &window)
			     ?: outliers_find(request->layout, &request->session->lanes,
					      window.from, window.to, splits, &outliers);

	fputs("{\"ranks\":[", request->out);
	for (size_t rank_id = 0; result == 0 && rank_id < request->layout->ranks.count; rank_id++)
		result = put_rank(request, &waits, rank_id, &window, &splits[rank_id]);
	fputs("],\"outliers\":[", request->out);
	vector_for_each(each, &outliers) {
		AUTO_FREE char *words = outlier_words(each);

		fprintf(request->out, "%s{\"rank_id\":%zu,\"words\":\"%s\"}",
			each == outliers.items ? "" : ",", each->rank_id, words);
	}
	fputs("]}", request->out);
	free(outliers.items);
	wait_reader_free(&waits);
	return result;
}

static int put_cells(FILE *out, struct wait_reader *waits, size_t rank_id,
		     enum wait_measure measure, const struct window *window)
{
	int64_t before_ns = 0;

	putc('[', out);
	for (int64_t edge = 0; edge <= window->width; edge++) {
		int64_t total_ns;

		if (wait_times_until(waits, rank_id, measure, window_time_at(window, edge),
				     &total_ns) < 0)
			return -1;
		if (edge > 1)
			putc_unlocked(',', out);
		if (edge)
			reply_integers(out, &(int64_t){total_ns - before_ns}, 1);
		before_ns = total_ns;
	}
	putc(']', out);
	return 0;
}

int route_waits(struct request *request)
{
	const char *word = request_text(request, "measure");
	enum wait_measure measure =
		strcmp(word, measure_words[MEASURE_BLAME]) ? MEASURE_WAITING : MEASURE_BLAME;
	struct wait_reader waits = {.db = request->session->db};
	struct window window;
	const char *rank_ids;
	bool has_items = false;
	int64_t cells = 0;
	int result = 0;

	if (request_window(request, &window) < 0 ||
	    request_list(request, "rank_ids", &rank_ids) < 0)
		return -1;
	if (strcmp(word, measure_words[measure]) != 0) {
		fail("`measure` must be waiting or blame");
		return request_is_bad(request);
	}
	if (request_needs_analysis(request) < 0)
		return -1;
	fputs("{\"ranks\":[", request->out);
	for (size_t rank_id = 0; result == 0 && rank_id < request->layout->ranks.count; rank_id++) {
		if (!rank_list_has(rank_ids, (long)rank_id))
			continue;
		reply_comma(request->out, &has_items);
		if ((cells += window.width) > MAX_WAIT_CELLS) {
			fail("that is over 4 million cells; ask for fewer ranks or pixels");
			result = request_is_bad(request);
		} else {
			result = put_cells(request->out, &waits, rank_id, measure, &window);
		}
	}
	fputs("]}", request->out);
	wait_reader_free(&waits);
	return result;
}
