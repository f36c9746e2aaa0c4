/* The life of a session's folder (common/session.h), as the tracer sees it. */
#pragma once

#include <sys/types.h>

#include "common/session.h"

struct open_session {
	struct session *session;
	char *folder;
};

/* Fails if no folder at all could hold a session. */
int session_check_limits(void);

/* Makes a session whose supervisor is this process, and clears those that killed runs left. */
int session_create(struct open_session *open);

/* Removes the session's files, if they are still there. */
void session_remove(const struct open_session *open);

/* The session that this process is part of. Returns false if there is none, or it is over. */
bool session_join(struct open_session *open);

/* Notes that this process is about to become a launcher. */
void session_note_launcher(const struct open_session *open);

/* One of those launchers that still runs, or 0. */
pid_t session_running_launcher(const struct open_session *open);
