/* What the subcommands that read a report have in common. */
#pragma once

#include <getopt.h>

enum {
	READING_BAD_OPTION = '?',
};

/* As getopt_long(), with a short form for each option whose `val` is a letter. Returns -1 after
 * the last option, and READING_BAD_OPTION after fail(). Set `optind` to 0 before the first call. */
int reading_option(int argc, char **argv, const struct option *options);

/* Fails unless this many words follow the options. `usage` names them, as "REPORT QUERY". */
int reading_operands(int argc, char **argv, int count, const char *usage);

/* The exit status for a result of 0 or -1; prints the failure. */
int reading_status(int result);
