/* Within an MPI call, others come from the library itself, from a tool on the way to it, or from a
 * callback of the program. Only the last are recorded. */
#pragma once

#include <stdbool.h>

/* `name` is a constant. Quick after the first time for each name and caller. Keeps errno. */
bool is_callback(const char *name, const void *caller);
