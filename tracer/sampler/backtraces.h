/* The sampler's end of common/snapshots.h. */
#pragma once

#include "common/session.h"

void backtraces_start(struct session *session, const char *session_folder);

/* Returns whether there were any. */
bool backtraces_drain(void);

void backtraces_finish(void);
