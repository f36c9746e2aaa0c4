/* The environment variables that make a process traced. Nothing here allocates, because the
 * collectors use it between vfork and exec. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/sources.h"

#define SESSION_VARIABLE "TRACE_SESSION"
#define CHOICE_VARIABLE "TRACE_CHOICE"
/* A random number, the same in all that one MPI_Comm_spawn starts. */
#define SPAWN_VARIABLE "TRACE_MPI_SPAWN"
/* Every collector's file name starts so, which is how we know our own entries. */
#define COLLECTOR_PREFIX "libtrace-"
/* AddressSanitizer otherwise refuses to start behind a preloaded library. The unusual spelling of 0
 * tells ours from the user's own, which must stay when ours is taken out. */
#define ASAN_SETTING "verify_asan_link_order=no"

enum {
	ENVIRONMENT_MAX_OURS = 9 + SOURCE_VARIABLE_COUNT,
	ENVIRONMENT_OURS_BYTES = 16 * 1024,
};

/* Our share of an environment. For lists such as LD_PRELOAD, it has only our own items. */
struct our_environment {
	char *entries[ENVIRONMENT_MAX_OURS + 1];
	char text[ENVIRONMENT_OURS_BYTES];
};

/* What a rewritten environment needs: `entries` pointers and `bytes` of text. */
struct environment_size {
	size_t entries;
	size_t bytes;
};

/* Copies our share out of `environment`. */
void environment_extract(char *const environment[], struct our_environment *ours);

struct environment_size environment_measure(char *const environment[],
					    const struct our_environment *ours);

/* Writes `environment` with our share taken out and, unless it is NULL, `ours` put in. A
 * variable that the user has set keeps its value, and a list keeps the user's items first. */
void environment_rewrite(char *const environment[], const struct our_environment *ours,
			 char *entries[], char *text);

/* The value of `name`, or NULL. */
const char *environment_value(char *const environment[], const char *name);
