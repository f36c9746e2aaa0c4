/* Launchers look for a program in more places than execvp does. These look from this process's
 * folder and environment, and return paths that the caller frees. */
#pragma once

#include <stdbool.h>

bool program_is_runnable(const char *path);

/* The first that can be run in `folders`, a list like PATH which may be NULL; or NULL. */
char *program_search(const char *folders, const char *name);

/* On the PATH, or else in the working folder. The path may name nothing. */
char *program_on_path_or_here(const char *name);

/* A path for `name` in the working folder, which may name nothing. */
char *program_in_working_folder(const char *name);
