/* The overview of a report, as HTML without scripts. The viewer shows it first, and `trace export`
 * makes a file of it. page/overview.css styles it. */
#pragma once

#include <stdio.h>

#include "display/index/layout.h"

enum analysis_state {
	ANALYSIS_UNASKED,
	ANALYSIS_RUNNING,
	ANALYSIS_READY,
	ANALYSIS_FAILED,
};

struct analysis_status {
	enum analysis_state state;
	const char *failure;
};

struct overview {
	FILE *out;
	const struct layout *layout;
	struct lane_reader *lanes; /* its connection has the report, the index and any findings */
	struct excerpt excerpt;
	struct analysis_status analysis;
	bool has_timeline; /* to link to */
};

/* Writes an <article>. */
int overview_write(const struct overview *overview);

/* Its sections, and what they share. */

int overview_findings(const struct overview *overview);
int overview_time_split(const struct overview *overview);
int overview_matrix(const struct overview *overview);

/* As fprintf(), with these conversions only: %s for a text to be escaped, %m for markup, %d for an
 * int, %f for a double, %n for an int64_t as a count, %t as a time, %b as bytes, %i as it is. */
void html(FILE *out, const char *format, ...);
