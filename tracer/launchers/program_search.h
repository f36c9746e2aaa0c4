/* Where each launcher looks for a program, from this process's folder and environment. The caller
 * frees the paths, which may name nothing. */
#pragma once

#include <stdbool.h>

bool program_is_runnable(const char *path);

/* The path is also the argv[0] that Slurm gives. PATH is searched even for bin/model, and the
 * working folder comes last. */
char *program_find_as_slurm(const char *name);

/* The order is --path, PATH, the working folder. A name that PATH has stays as it is. */
char *program_find_as_open_mpi(const char *name);
