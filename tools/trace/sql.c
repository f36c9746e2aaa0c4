/* trace sql: runs a user's query on a report. */
#include <string.h>

#include "export/query/connection.h"
#include "tools/trace/commands.h"
#include "tools/trace/reading.h"
#include "tracer/base/failure.h"
#include "tracer/base/files.h"

static const char help[] =
	"usage: trace sql REPORT QUERY [--format table|csv|json]\n"
	"       trace sql REPORT --schema\n"
	"\n"
	"Runs SQL on a report, which it never changes. A QUERY of - is read from standard input.\n"
	"--schema lists the views and their columns.\n"
	"\n"
	"  trace sql report1 \"SELECT name, sum(duration) FROM events GROUP BY name\"\n";

static const char schema_query[] =
	"SELECT name AS view, (SELECT group_concat(name, ', ') FROM pragma_table_info(m.name)) AS "
	"columns FROM sqlite_master m WHERE name NOT GLOB '_*' ORDER BY name GLOB '[A-Z]*', name";

static char *read_query(const char *word)
{
	char *text = NULL;
	size_t size = 0;

	if (strcmp(word, "-") != 0)
		return copy_text(word);
	if (getdelim(&text, &size, '\0', stdin) > 0 && feof(stdin))
		return text;
	free(text);
	fail("standard input is empty or no UTF-8 text; give it a query");
	return NULL;
}

static int run(const char *report, const char *word, struct printer *printer)
{
	AUTO_FREE char *query = read_query(word);

	if (query && !query[strspn(query, " \t\r\n;")])
		return fail("the query is empty; try \"SELECT * FROM events LIMIT 10\"");

	sqlite3 *db = query ? query_open(report) : NULL;
	int result = db ? query_print(db, query, printer) : -1;

	sqlite3_close_v2(db);
	return result < 0 ? -1 : printer_finish(printer);
}

int sql_main(int argc, char **argv)
{
	static const struct option options[] = {{"format", required_argument, NULL, 'f'},
						{"schema", no_argument, NULL, 's'},
						{"help", no_argument, NULL, 'h'},
						{0}};
	struct printer printer = {.file = stdout};
	bool wants_schema = false;

	optind = 0;
	for (int option; (option = reading_option(argc, argv, options)) != -1;) {
		if (option == 'h')
			return fputs(help, stdout) < 0;
		if (option == 's')
			wants_schema = true;
		else if (option != 'f' || print_format_parse(optarg, &printer.format) < 0)
			return reading_status(-1);
	}
	if (reading_operands(argc, argv, wants_schema ? 1 : 2, "REPORT \"QUERY\"") < 0)
		return reading_status(-1);
	return reading_status(
		run(argv[optind], wants_schema ? schema_query : argv[optind + 1], &printer));
}
