/* The part of a run that a summary covers. While a selection lives, its connection has these
 * functions:
 *
 *     selected(process_id, start, end[, launch_start])   whether such an event counts
 *     selected_process(process_id)          as selection_has_process()
 *     selected_ns(start, end)               its duration, cut to the chosen time; NULL without end
 *     recorded_ns(process_id, start, end)   the same, cut to the recorded time too
 *     range_ns(process_id, start, end)      the part of that in which the chosen range was open;
 *                                           NULL if none is chosen
 *     unfinished_end(event_id)              until when an event without an end counts
 *     by_totals(process_id)                 whether its totals count, in place of its events
 *     selected_total(process_id, start, end)   whether its totals of that interval count
 */
#pragma once

#include "model/filter.h"
#include "model/totals.h"

struct chosen_process {
	bool is_chosen;
	bool by_totals;
	struct span time; /* the chosen time; with totals, widened to whole intervals */
	span_set ranges;
	span_set base; /* its recorded time, within the chosen time and ranges */
};

struct selection {
	struct model model;
	struct chosen_process *processes; /* as the model's */
	struct span time;
	bool by_range;
	/* Of --summary. They stand in for the events unless those cover all that is chosen. */
	bool uses_totals;
	sqlite3_stmt *launch;
};

/* Fails for a filter that is badly written or that matches nothing. The selection must stay where
 * it is. Call selection_free() even if it fails. */
int selection_load(struct selection *selection, sqlite3 *db, const struct filter *filter);
void selection_free(struct selection *selection);

/* An event of a chosen process counts if it overlaps the chosen time and was begun within the
 * chosen range. GPU work is begun by its launch. */
bool selection_has(struct selection *selection, const struct scanned_event *event);

bool selection_has_total(const struct selection *selection, uint32_t process, struct span interval);

/* Whether a summary has a row for the process, even if it has no event there. */
bool selection_has_process(const struct selection *selection, uint32_t process);
