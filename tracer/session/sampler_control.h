/* Starting and stopping a task's sampler. A task has one at a time. */
#pragma once

#include "common/codes.h"
#include "common/session.h"

bool sampler_takes_backtraces(const struct settings *settings);

/* Whether an option calls for a sampler, and not only the default. */
bool sampler_is_asked_for(const struct settings *settings);

/* For a row of `diagnostics` about the sampler. What nobody asked for is worth no warning. */
enum severity sampler_severity(const struct settings *settings, enum severity severity);

/* For the process that is about to exec a task's program. If the settings call for a sampler, this
 * starts one, and returns when it watches. It is no child of the caller. */
void sampler_start(struct session *session, const char *session_folder, const char *executable,
		   char *const environment[]);

bool sampler_is_running(struct session *session);

/* Has it write what it holds and end, and waits for that. The recorder, which must take those
 * records, passes a function to be called meanwhile. Returns whether there was a sampler. */
bool sampler_stop(struct session *session, void (*meanwhile)(void *context), void *context);

/* A launcher's local tasks would inherit the events, and be sampled twice. */
void sampler_stop_for_launch(struct session *session);
