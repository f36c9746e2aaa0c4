#include "cli/arguments.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/memory.h"
#include "report/store/report.h"

enum {
	/* What getopt returns for the first row, if that has no letter. */
	FIRST_LONG_CODE = 256,
	HELP_COLUMN = 30,
};

struct unit {
	const char *name;
	double factor;
};

static const char *current_option;

const char *arguments_current_option(void)
{
	return current_option;
}

bool switch_is_on(const char *value)
{
	return strcmp(value, "true") == 0;
}

static bool is_switch_value(const char *word)
{
	return word && (switch_is_on(word) || strcmp(word, "false") == 0);
}

static void print_help(const struct command_syntax *syntax)
{
	printf("Usage: %s\n\n", syntax->usage);
	for (int index = 0; index < syntax->option_count; index++) {
		const struct option_row *row = &syntax->options[index];

		if (!row->help)
			continue;

		int width = row->letter ? printf("  -%c, ", row->letter) : printf("%6s", "");

		width += printf("--%s %s", row->name, row->value ?: "");
		if (width >= HELP_COLUMN) {
			putchar('\n');
			width = 0;
		}
		printf("%*s%s\n", HELP_COLUMN - width, "", row->help);
	}
	printf("\nFor example:\n%s\n", syntax->examples);
}

static int code_of(const struct command_syntax *syntax, int index)
{
	return syntax->options[index].letter ?: FIRST_LONG_CODE + index;
}

static const struct option_row *row_of(const struct command_syntax *syntax, int code)
{
	for (int index = 0; index < syntax->option_count; index++)
		if (code_of(syntax, index) == code)
			return &syntax->options[index];
	return NULL;
}

static void describe_to_getopt(const struct command_syntax *syntax, struct option *longs,
			       char *letters)
{
	letters = stpcpy(letters, syntax->stops_at_operand ? "+:h" : ":h");
	for (int index = 0; index < syntax->option_count; index++) {
		const struct option_row *row = &syntax->options[index];

		*longs++ = (struct option){row->name,
					   row->value ? required_argument : optional_argument, NULL,
					   code_of(syntax, index)};
		if (row->letter)
			letters += sprintf(letters, "%c:%s", row->letter, row->value ? "" : ":");
	}
	*longs = (struct option){"help", no_argument, NULL, 'h'};
}

static int take_option(const struct option_row *row, char *argv[], void *context)
{
	const char *value = optarg;

	if (!value)
		value = is_switch_value(argv[optind]) ? argv[optind++] : "true";
	if (!row->value && !is_switch_value(value))
		return fail("--%s: '%s' is neither true nor false", row->name, value);
	current_option = row->name;
	if (row->take(context, value) < 0)
		return fail("--%s: %s", row->name, failure_message());
	return 0;
}

static int refuse(const struct command_syntax *syntax, int code, char *argv[])
{
	const struct option_row *row = code == ':' ? row_of(syntax, optopt) : NULL;

	if (row)
		return fail("--%s needs a value; write --%s %s", row->name, row->name, row->value);
	if (optopt)
		return fail("unknown option '-%c'; see `trace %s --help`", optopt, argv[0]);
	return fail("unknown or ambiguous option '%s'; see `trace %s --help`", argv[optind - 1],
		    argv[0]);
}

int arguments_read(const struct command_syntax *syntax, int argc, char *argv[], void *context)
{
	size_t count = (size_t)syntax->option_count;
	AUTO_FREE struct option *longs = allocate(count + 2, sizeof(*longs));
	AUTO_FREE char *letters = allocate(count + 2, sizeof("x::"));

	describe_to_getopt(syntax, longs, letters);
	optind = 0;
	for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
		const struct option_row *row = row_of(syntax, code);

		if (code == 'h') {
			print_help(syntax);
			exit(0);
		}
		if ((row ? take_option(row, argv, context) : refuse(syntax, code, argv)) < 0)
			return -1;
	}
	return optind;
}

/* Negative if the text is no number with one of these units, or is too large. */
static double parse_quantity(const char *text, const struct unit *units, size_t count)
{
	char *unit;
	double number = strtod(text, &unit);

	if (unit == text || !(isdigit((unsigned char)*text) || *text == '.'))
		return -1;
	for (size_t index = 0; index < count; index++)
		if (strcasecmp(unit, units[index].name) == 0)
			return number * units[index].factor < 0x1p61 ? number * units[index].factor
								     : -1;
	return -1;
}

int parse_duration(const char *text, int64_t *ns)
{
	static const struct unit units[] = {
		{"", 1e9},  {"ns", 1},	 {"us", 1e3},	{"ms", 1e6},
		{"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9},
	};
	double value = parse_quantity(text, units, COUNT_OF(units));

	if (value < 0)
		return fail("'%s' is no length of time; write one such as 90s or 5m", text);
	*ns = (int64_t)(value + 0.5);
	return 0;
}

int parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{"", 1},	 {"B", 1},	 {"K", 0x1p10},	  {"KB", 0x1p10},  {"KiB", 0x1p10},
		{"M", 0x1p20},	 {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},   {"GB", 0x1p30},
		{"GiB", 0x1p30}, {"T", 0x1p40},	 {"TB", 0x1p40},  {"TiB", 0x1p40},
	};
	double value = parse_quantity(text, units, COUNT_OF(units));

	if (value < 0)
		return fail("'%s' is no size; write one such as 200M or 2G", text);
	*bytes = (uint64_t)value;
	return 0;
}

int parse_rate(const char *text, double *bytes_per_s)
{
	static const struct unit units[] = {
		{"B", 1},	    {"K", 1e3},	       {"KB", 1e3},	  {"KiB", 0x1p10},
		{"M", 1e6},	    {"MB", 1e6},       {"MiB", 0x1p20},	  {"G", 1e9},
		{"GB", 1e9},	    {"GiB", 0x1p30},   {"T", 1e12},	  {"TB", 1e12},
		{"TiB", 0x1p40},    {"Kbit", 1e3 / 8}, {"Mbit", 1e6 / 8}, {"Gbit", 1e9 / 8},
		{"Tbit", 1e12 / 8}, {"Mbps", 1e6 / 8}, {"Gbps", 1e9 / 8},
	};
	AUTO_FREE char *amount = copy_text(text);

	if (has_suffix(amount, "/s"))
		amount[strlen(amount) - 2] = '\0';
	/* Gb and GBps could each mean bits or bytes. */
	*bytes_per_s = has_suffix(amount, "b") || has_suffix(amount, "Bps")
			       ? -1
			       : parse_quantity(amount, units, COUNT_OF(units));
	if (*bytes_per_s < 1)
		return fail("'%s' is no rate; write one such as 12GB/s or 100Gbit/s", text);
	return 0;
}

int parse_text_or_json(const char *text, bool *is_json)
{
	*is_json = strcmp(text, "json") == 0;
	if (*is_json || strcmp(text, "text") == 0)
		return 0;
	return fail("there is no format `%s`; choose text or json", text);
}

int parse_percent(const char *text, double *percent)
{
	static const struct unit units[] = {{"", 1}, {"%", 1}};

	*percent = parse_quantity(text, units, COUNT_OF(units));
	return *percent < 0 ? fail("'%s' is no percentage; write one such as 5", text) : 0;
}

int parse_report_name(const char *name, char **path)
{
	AUTO_FREE char *stem = without_suffix(name, REPORT_SUFFIX);

	if (!*stem || has_suffix(stem, "/"))
		return fail("'%s' names no file; give a NAME such as merged", name);
	free(*path);
	*path = format_text("%s" REPORT_SUFFIX, stem);
	return 0;
}
