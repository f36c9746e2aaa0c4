/* The part of a run that a summary covers. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "report/store/database.h"

/* As a user gives them; NULL for no limit. */
struct filter {
	const char *ranks;   /* 0,8-15 */
	const char *program; /* a glob */
	const char *time;    /* FROM/TO, either of which may be left out */
	const char *range;   /* NAME or NAME@DOMAIN of an NVTX range */
};

struct selection;

/* Fails for a filter that is badly written or that matches nothing. Gives `db`, for as long as the
 * selection lives, the table `selected_processes` (with `start` and `end` cut to the time filter)
 * and three functions: selected(process_id, start, end[, launch_start]); selected_ns(start, end)
 * for a duration that is cut likewise; and range_ns(process_id, start, end) for the part of that in
 * which the chosen range was open, or NULL if none is chosen. */
struct selection *selection_new(sqlite3 *db, const struct filter *filter);
void selection_free(struct selection *selection);

/* An event of a chosen process counts if it overlaps the chosen time and was begun within the
 * chosen range. For GPU work, `begun` is the time of the launch. */
bool selection_has(const struct selection *selection, int64_t process_id, int64_t begun,
		   int64_t start, int64_t end);

/* How much of the interval lies within the chosen time. */
int64_t selection_overlap(const struct selection *selection, int64_t start, int64_t end);

bool selection_is_by_range(const struct selection *selection);
