/* The cells of a heat map, as bytes. */
#include "viewer/routes/routes.h"

#include "display/index/heat.h"

enum {
	MAX_HEAT_ROWS = 2048,
};

int route_activity(struct request *request)
{
	struct window window;
	int64_t rows = MAX_HEAT_ROWS;
	const char *rank_ids;

	if (request_window(request, &window) < 0 ||
	    request_list(request, "rank_ids", &rank_ids) < 0 ||
	    request_integer(request, "rows", 1, MAX_HEAT_ROWS, &rows) < 0)
		return -1;

	rank_id_list chosen = heat_choose_ranks(request->layout, rank_ids);
	struct heat heat = heat_new((struct span){window.from, window.to}, chosen.count,
				    (size_t)rows, (size_t)window.width);
	int result = heat_read(&heat, request->layout, &request->session->lanes, chosen.items);

	fwrite(heat.cells, sizeof(*heat.cells), heat.rows * heat.columns, request->out);
	free(heat.cells);
	free(chosen.items);
	return result;
}
