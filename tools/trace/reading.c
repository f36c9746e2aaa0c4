#include "tools/trace/reading.h"

#include <ctype.h>
#include <limits.h>
#include <stddef.h>

#include "tracer/base/failure.h"

int reading_option(int argc, char **argv, const struct option *options)
{
	char letters[128] = ":";
	char *next = letters + 1;

	for (const struct option *option = options; option->name; option++) {
		if (option->val > CHAR_MAX || !isalpha(option->val))
			continue;
		*next++ = (char)option->val;
		if (option->has_arg == required_argument)
			*next++ = ':';
	}

	int found = getopt_long(argc, argv, letters, options, NULL);

	if (found == ':')
		fail("%s needs a value; see `trace %s --help`", argv[optind - 1], argv[0]);
	else if (found == '?' && optopt > 0 && optopt <= CHAR_MAX)
		fail("unknown option -%c; see `trace %s --help`", optopt, argv[0]);
	else if (found == '?')
		fail("unknown option %s; see `trace %s --help`", argv[optind - 1], argv[0]);
	return found == ':' ? READING_BAD_OPTION : found;
}

int reading_operands(int argc, char **argv, int count, const char *usage)
{
	if (argc - optind == count)
		return 0;
	return fail("too %s arguments; write `trace %s %s`", argc - optind < count ? "few" : "many",
		    argv[0], usage);
}

int reading_status(int result)
{
	if (result >= 0)
		return 0;
	say("%s", failure_message());
	return 2;
}
