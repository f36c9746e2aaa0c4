/* Pictures of an index, each as one <svg> that needs nothing else. As a file it has the light
 * theme's colours; within a page, overview.css gives it those of the page. */
#pragma once

#include <stdio.h>

#include "display/index/glance.h"

#define FIGURE_NAMES "timeline, heat, matrix or iterations"

struct figure {
	FILE *out;
	const struct layout *layout;
	struct lane_reader *lanes; /* its connection has the report and the index */
	struct span time;
	const char *rank_ids; /* a rank list */
};

struct figure_kind {
	const char *name;
	int (*draw)(const struct figure *figure);
	bool needs_analysis; /* the tables of loops.h */
	bool needs_arrows;
	bool shows_totals; /* of --summary */
};

/* Fails and returns NULL if there is none. */
const struct figure_kind *figure_kind_named(const char *name);

/* Of more ranks than fit, it draws the heat map. */
int figure_timeline(const struct figure *figure);
int figure_heat(const struct figure *figure);
/* Of the whole index, whatever the figure's time and ranks are. */
int figure_matrix(const struct figure *figure);
int figure_iterations(const struct figure *figure);

void figure_glance(FILE *out, const struct glance *glance);
