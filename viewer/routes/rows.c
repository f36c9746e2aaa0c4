#include "viewer/routes/rows.h"

#include "base/rank_list.h"
#include "viewer/routes/routes.h"

int rows_visit(struct request *request, struct row_choice choice, struct span span,
	       int (*visit)(void *context, const struct row_section *row), void *context)
{
	const struct layout *layout = request->layout;
	int result = 0;

	vector_for_each(track, &layout->tracks) {
		struct row_section row = {.rank_id = track->rank_id,
					  .track_id = track - layout->tracks.items};

		if (track->kind == TRACK_COUNTER || !rank_list_has(choice.rank_ids, row.rank_id) ||
		    !rank_list_has(choice.track_ids, row.track_id))
			continue;
		for (; result == 0 && row.row < track->rows; row.row++)
			result = lane_locate(&request->session->lanes,
					     lane_id(row.track_id, row.row), span.start, span.end,
					     &row.events)
					 ?: visit(context, &row);
	}
	return result;
}

int row_read_if_named(struct request *request, const struct row_section *row,
		      const byte_list *names, struct piece_sink sink)
{
	struct lane_reader *reader = &request->session->lanes;
	struct lane_search search = {.names = names, .start = INT64_MIN};
	struct piece first;
	int result = lane_find(reader, &row->events, &search, &first);

	return result <= 0 ? result : lane_read(reader, &row->events, 0, sink);
}
