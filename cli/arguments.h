/* Reads a subcommand's options, and prints its --help, from one table. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct option_row {
	const char *name;
	char letter; /* 0 if it has none */
	/* How --help names the value. NULL for a switch, which gets "true" or "false", and takes
	 * the next word only if it is one of those. */
	const char *value;
	/* Fails with the cause and the cure, which are printed after the option's name. */
	int (*take)(void *context, const char *value);
	const char *help; /* NULL leaves it out of --help */
};

struct command_syntax {
	const char *usage;    /* printed before the options */
	const char *examples; /* and after them */
	const struct option_row *options;
	int option_count;
	bool stops_at_operand; /* rather than finding options among the operands */
};

/* Returns the index in argv of the first operand, or -1. --help ends the process. */
int arguments_read(const struct command_syntax *syntax, int argc, char *argv[], void *context);

/* The name of the option that is being taken, for a `take` that serves several. */
const char *arguments_current_option(void);

bool switch_is_on(const char *value);

/* Such as 90s, 5m or 250ms; a bare number is seconds. */
int parse_duration(const char *text, int64_t *ns);

/* Such as 200M or 2G, in powers of 1024. */
int parse_size(const char *text, uint64_t *bytes);

/* Such as 12GB/s or 100Gbit/s, in powers of 1000 unless it has an i; a bare number is bytes. */
int parse_rate(const char *text, double *bytes_per_s);

/* The value of -o. Replaces `*path`, which the caller frees, by that of the report. */
int parse_report_name(const char *name, char **path);

/* The value of --format. */
int parse_text_or_json(const char *text, bool *is_json);

/* A number from 0 up, with or without a percent sign. */
int parse_percent(const char *text, double *percent);
