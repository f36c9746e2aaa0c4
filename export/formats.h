/* Writes a report in the formats of other tools. Each streams: its memory follows the number of
 * tracks and names, not of events. */
#pragma once

#include <stdio.h>

#include "display/figures/figure.h"

struct export_request {
	const char *type;		  /* NULL to go by the ending of `path` */
	const char *path;		  /* "-" for standard output */
	const struct figure_kind *figure; /* NULL unless the user chose one */
	bool overwrite;
	struct excerpt excerpt;
};

/* Checks the request, then opens REPORT and exports it. */
int export_report(const char *report, const struct export_request *request);

/* The formats. A failure to write shows in ferror(). */
int perfetto_write(const struct tracks *tracks, FILE *out);
int chrome_write(const struct tracks *tracks, FILE *out);
int csv_write(const struct tracks *tracks, FILE *out);
int html_write(const struct tracks *tracks, FILE *out);
int svg_write(const struct tracks *tracks, const struct figure_kind *kind, FILE *out);

/* Makes a database at the temporary `path`. */
int sqlite_write(const struct tracks *tracks, const char *path);

/* Fills the temporary `folder` with NAME.otf2, NAME.def and NAME/. */
int otf2_write(const struct tracks *tracks, const char *folder, const char *name);
