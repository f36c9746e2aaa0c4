/* What can be known of a program before it runs. Safe between vfork and exec. */
#pragma once

#include <limits.h>
#include <stdbool.h>

enum executable_kind {
	EXECUTABLE_TRACEABLE, /* dynamic, or a script, or unreadable and so worth a try */
	EXECUTABLE_STATIC,
	EXECUTABLE_FOREIGN,    /* another word size: its loader would complain of our libraries */
	EXECUTABLE_PRIVILEGED, /* set-user-id or set-group-id: its loader ignores them */
};

/* Finds `name` as execvp would. Returns 0, -ENOENT, -EACCES or -EISDIR. */
int executable_find(const char *name, char path[PATH_MAX]);

enum executable_kind executable_inspect(const char *path);

/* Completes "PROGRAM is ...", for a kind that cannot be traced. */
const char *executable_obstacle(enum executable_kind kind);
