/* A `trace` within a run. It joins the task's session, whose settings are its own for as long as
 * its command runs. */
#pragma once

#include "tracer/session/session_folder.h"
#include "tracer/task/launch.h"

_Noreturn void inner_run(const struct open_session *open, const struct launch_request *request);

/* Those of the nearest inner `trace` above this process, or else the task's. */
void inner_settings_here(const struct open_session *open, struct settings *settings);

/* For the task's end: warns if an inner `trace` never put the settings back. */
void inner_check_all_ended(const struct open_session *open);
