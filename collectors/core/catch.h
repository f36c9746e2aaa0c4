/* Tells the user's programs from launchers, and from `trace` itself.
 *
 * A launcher is caught from inside, as it loads this library. So it makes no difference who
 * started it, by which call, or under which link or wrapper script.
 */
#pragma once

#include "common/session.h"

/* In a launcher, becomes `trace launch`, which wraps the tasks and starts the launcher again,
 * untraced. Returns in any other process, and if that fails. */
void catch_launcher(int argc, char *argv[]);

bool catch_is_users_program(const struct session *session, const char *executable);
