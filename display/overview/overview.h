/* The overview of a report, as HTML without scripts. The viewer shows it first, and `trace export`
 * makes a file of it. overview.css styles it. */
#pragma once

#include "analysis/analysis.h"
#include "display/html.h"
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

/* Analyses the report, and keeps in `schema` what the overview shows of that. `db` has an index.
 * `more` adds what else needs the analysis, and may be NULL. */
int overview_analyse(sqlite3 *db, const char *schema, const char *report,
		     int (*more)(struct analysis *analysis, const char *schema));

/* Writes an <article>. */
int overview_write(const struct overview *overview);

/* Its sections, and what they share. */

int overview_findings(const struct overview *overview);
int overview_time_split(const struct overview *overview);
int overview_matrix(const struct overview *overview);
int overview_iterations(const struct overview *overview);

/* Markup that is made with the analysis, and kept in its table `view_markup`. */
enum stored_part {
	STORED_LOOPS,
	STORED_ANSWERS,
	STORED_PREDICTIONS,
};

int overview_store(sqlite3 *db, const char *schema, enum stored_part part,
		   void (*write)(FILE *out, void *context), void *context);
int overview_put_stored(const struct overview *overview, enum stored_part part);

int overview_store_findings(const struct analysis *analysis, const char *schema);
int overview_store_answers(struct analysis *analysis, const char *schema);
int overview_store_predictions(sqlite3 *db, const char *schema, const char *report);
