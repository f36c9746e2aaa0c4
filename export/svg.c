/* A figure for a paper. */
#include "display/figures/figure.h"
#include "display/index/analysis_results.h"
#include "display/index/index.h"
#include "display/tracks/arrows.h"
#include "export/formats.h"

int svg_write(const struct tracks *tracks, const struct figure_kind *kind, FILE *out)
{
	struct lane_reader lanes = {.db = tracks->db, .schema = "temp"};
	struct layout layout = {0};
	struct span time = {most(tracks->start, tracks->excerpt.from),
			    least(tracks->end, tracks->excerpt.to)};
	bool is_drawn = index_build(tracks, "temp") == 0 &&
			(!kind->needs_arrows || arrows_build(tracks, "temp") == 0) &&
			(!kind->needs_analysis || index_add_loops(tracks->db, "temp") == 0) &&
			layout_read(&layout, tracks->db) == 0 &&
			kind->draw(&(struct figure){out, &layout, &lanes, time, ""}) == 0;

	lane_reader_free(&lanes);
	layout_free(&layout);
	return is_drawn ? 0 : -1;
}
