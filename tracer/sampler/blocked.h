/* Stacks of the threads that sleep or wait, sampled by wall time. */
#pragma once

#include "common/session.h"

void blocked_start(const struct session *session, bool has_samples);

/* How long until the next look at the threads; INT64_MAX if there is none. */
int64_t blocked_ns_to_look(void);

/* Looks at them, if it is time. */
void blocked_look(void);

void blocked_finish(void);
