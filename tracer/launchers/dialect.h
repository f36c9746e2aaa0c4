/* Each launcher's options: how they are spelled, and how many words each one takes. A list is
 * names without dashes, joined by spaces. */
#pragma once

#include <stdbool.h>

#include "tracer/launchers/launcher.h"

enum syntax {
	SYNTAX_GETOPT, /* -abc, -n4, --name=value, and any clear start of a long name */
	SYNTAX_ORTE, /* whole names after one dash or two, or -abc; values are words of their own */
	SYNTAX_PRRTE, /* like getopt, but a long name may have one dash, so there is no -abc */
	SYNTAX_HYDRA, /* whole names in any case, after any number of dashes; -name=value */
};

struct dialect {
	const char *name;
	enum syntax syntax;

	const char *no_value;
	const char *optional_value; /* only ever in the option's own word */
	const char *one_value;
	const char *two_values;

	/* What some of those mean. */
	const char *task_count;
	const char *section_file;    /* names a file with a section on each line */
	const char *no_tasks;	     /* the launcher only prints something, or starts daemons */
	const char *ships_program;   /* the first word is copied to the nodes */
	const char *renames_program; /* the first word is changed */
	const char *container;	     /* the tasks see another file system */
};

/* NULL for a launcher that we cannot wrap. */
const struct dialect *dialect_of(const struct launcher_line *line);

/* Steps through a list: returns the length of the name at `*cursor`, or 0 at the end. */
size_t names_next(const char **cursor, const char **name);

bool names_include(const char *list, const char *name);
