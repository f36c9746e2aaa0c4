/* The viewer's overview as one file that needs nothing else, and has no scripts. */
#include "analysis/tables.h"
#include "base/progress.h"
#include "common/choice.h"
#include "display/assets.h"
#include "display/index/index.h"
#include "display/overview/overview.h"
#include "export/formats.h"
#include "model/connection.h"

static int write_page(const struct tracks *tracks, const struct layout *layout, FILE *out)
{
	const char *name = base_name(sqlite3_db_filename(tracks->db, "main"));
	struct lane_reader lanes = {.db = tracks->db, .schema = "temp"};

	html(out,
	     "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	     "<meta http-equiv=\"Content-Security-Policy\" "
	     "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	     "<title>%s</title>\n<style>\n%m%m</style></head>\n<body><h1 class=\"overview\">%s</h1>\n",
	     name, style_named("theme.css")->text, style_named("overview.css")->text, name);

	int result = overview_write(&(struct overview){.out = out,
						       .layout = layout,
						       .lanes = &lanes,
						       .excerpt = tracks->excerpt,
						       .analysis.state = ANALYSIS_READY});

	html(out, "</body></html>\n");
	lane_reader_free(&lanes);
	return result;
}

int html_write(const struct tracks *tracks, FILE *out)
{
	struct layout layout = {0};
	int result = index_build(tracks, "temp");

	progress_step("analysing", 0);
	result = result ?: overview_analyse(tracks->db, "temp", sqlite3_db_filename(tracks->db, "main"), NULL) ?: layout_read(&layout, tracks->db);
	progress_end();
	/* For the findings' queries. */
	query_guard(tracks->db);
	tables_offer(tracks->db, NULL);
	if (result == 0)
		result = write_page(tracks, &layout, out);
	layout_free(&layout);
	return result;
}
