/* `trace sql`: runs a user's query on a report. */
#include <string.h>

#include "analysis/tables.h"
#include "base/failure.h"
#include "base/files.h"
#include "base/memory.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "model/connection.h"

struct request {
	struct printer printer;
	bool wants_schema;
	const char *iteration;
};

static int take_format(void *context, const char *name)
{
	return print_format_parse(name, &((struct request *)context)->printer.format);
}

static int take_schema(void *context, const char *value)
{
	((struct request *)context)->wants_schema = switch_is_on(value);
	return 0;
}

static int take_iteration(void *context, const char *marker)
{
	((struct request *)context)->iteration = marker;
	return 0;
}

static const struct option_row rows[] = {
	{"format", 'f', "table|csv|json", take_format, "default table"},
	ITERATION_OPTION(take_iteration),
	{"schema", 0, NULL, take_schema, "list the views and their columns, in place of a QUERY"},
};

/* What closes the quoted text or the block comment that opens here, or NULL. */
static const char *closing_of(const char *at)
{
	static const char *const pairs[][2] = {
		{"'", "'"}, {"\"", "\""}, {"`", "`"}, {"[", "]"}, {"/*", "*/"},
	};

	for (size_t index = 0; index < sizeof(pairs) / sizeof(*pairs); index++)
		if (has_prefix(at, pairs[index][0]))
			return pairs[index][1];
	return NULL;
}

/* SQLite ends a comment only at a line feed, and would drop what follows a lone carriage return.
 * One in quotes is data, and stays. */
static char *with_line_feeds(char *text)
{
	for (char *at = text; *at;) {
		const char *closing = closing_of(at);

		if (closing) {
			at = strstr(at + strlen(closing), closing);
			if (!at)
				break;
			at += strlen(closing);
		} else if (has_prefix(at, "--")) {
			at += strcspn(at, "\r\n");
			if (*at)
				*at = '\n';
		} else {
			at++;
		}
	}
	return text;
}

static char *read_query(const char *word)
{
	char *text = NULL;
	size_t size = 0;

	if (strcmp(word, "-") != 0)
		return with_line_feeds(copy_text(word));
	if (getdelim(&text, &size, '\0', stdin) > 0 && feof(stdin))
		return with_line_feeds(text);
	free(text);
	fail("standard input is empty or no UTF-8 text; give it a query");
	return NULL;
}

/* Without `word`, prints the schema. */
static int run(const char *report, const char *word, struct request *request)
{
	struct printer *printer = &request->printer;
	AUTO_FREE char *query = word ? read_query(word) : NULL;

	if (word && !query)
		return -1;
	if (query && !query[strspn(query, " \t\r\n;")])
		return fail("the query is empty; try \"SELECT * FROM events LIMIT 10\"");

	sqlite3 *db = query_open(report);

	if (!db)
		return -1;
	tables_offer(db, request->iteration);

	int result = query ? query_print(db, query, printer)
			   : query_print_schema(db, analysis_tables, printer);

	sqlite3_close_v2(db);
	return result ?: printer_finish(printer);
}

int sql_main(int argc, char *argv[])
{
	static const struct command_syntax syntax = {
		.usage = "trace sql REPORT QUERY [OPTIONS]\n\n"
			 "Runs SQL on a report, and never changes it. A QUERY of - is read from "
			 "standard input.",
		.examples =
			"  trace sql report1 \"SELECT name, sum(duration) FROM events GROUP BY name\"\n"
			"  trace sql report1 --schema",
		.options = rows,
		.option_count = COUNT_OF(rows),
	};
	struct request request = {.printer.file = stdout};
	int result = arguments_read(&syntax, argc, argv, &request);

	if (result >= 0 && argc - result != (request.wants_schema ? 1 : 2))
		result = fail("give a REPORT and one QUERY in quotes, as in `trace sql report1 "
			      "\"SELECT * FROM processes\"`");
	if (result >= 0)
		result = run(argv[result], argv[result + 1], &request);
	return result < 0 ? command_failed() : 0;
}
