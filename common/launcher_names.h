/* How a collector tells a launcher, though it knows none: the supervisor copies into the session
 * what the files of tracer/launchers say. Each list is joined by spaces. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct launcher_names {
	char commands[512];	  /* patterns for launcher_name_matches() */
	char daemons[256];	  /* the same, for helpers that are no part of the user's program */
	char task_variables[128]; /* see `task_variable` in tracer/launchers/definition.h */
};

/* Steps through a list: returns the length of the name at `*cursor`, or 0 at the end. */
size_t names_next(const char **cursor, const char **name);

bool names_include(const char *list, const char *name);

/* Of the first argument that is no option, or of the NULL after them all. */
size_t launcher_subcommand_index(char *const argv[]);

/* A pattern is a glob for the real path of an executable, and may end in ":SUBCOMMAND". Such a
 * pattern matches nothing if `argv` is NULL. */
bool launcher_name_matches(const char *patterns, const char *executable, char *const argv[]);
