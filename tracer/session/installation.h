/* Where our own files are, and the environment through which a program loads the collectors. */
#pragma once

#include "common/environment.h"
#include "common/sources.h"

const char *installation_trace_path(void);
const char *installation_sampler_path(void);
const char *installation_namer_path(void);

/* Fails if the core collector is not beside this executable. */
int installation_check(void);

bool installation_has_collector(enum source source);

/* This process's environment without our share. It is never freed, since an exec follows. */
char **environment_untraced(void);

/* The same with our share for a session. With a NULL choice nothing is recorded, but launchers
 * are still caught, and an inner `trace` finds the session. */
char **environment_traced(const char *session_folder, const char *choice);
