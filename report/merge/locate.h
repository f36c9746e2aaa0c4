/* What a user means by REPORT: a run's NAME, its folder, its merged report or a rank's file. */
#pragma once

#include "report/store/report.h"

struct report_place {
	char *file;   /* the report or log to read; it may not exist yet */
	char *folder; /* the run's folder that the file is merged from, or NULL */
};

int report_locate(const char *name, struct report_place *place);
void report_place_free(struct report_place *place);

/* Whether there is such a run, report or log. Any other file or folder of that name is none. */
bool report_exists(const char *name);

/* Opens the report for reading, after making the merge if it is missing or outdated. */
sqlite3 *report_open_named(const char *name);
