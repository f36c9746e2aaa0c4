/* The heat map of a whole run, from one quick pass over all its events and without an index. Its
 * ranks are in the order of their steps and numbers. */
#pragma once

#include "display/index/heat.h"

struct rank_name {
	int64_t step;
	int64_t number;
};

struct glance {
	struct heat heat;
	struct rank_name *ranks;
	/* Some rank's threads or streams were busy in the same way during the same stretch. Time
	 * that they shared then counts for each, so a share may be too high. */
	bool is_upper_bound;
};

/* `db` is from model/open.h. A glance is never freed. */
int glance_take(struct glance *glance, sqlite3 *db);
