/* The sampler's end of common/snapshots.h. */
#pragma once

#include <stdbool.h>

void backtraces_start(const char *session_folder);

/* Returns whether there were any. */
bool backtraces_drain(void);

void backtraces_finish(void);
