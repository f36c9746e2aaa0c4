/* The recorder's end of tracer/namer. Until it finishes, nothing here waits for the namer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"

struct recorder;

/* All zeros is one whose namer was not needed yet. */
struct namer_link {
	pid_t pid; /* -1 once it has ended, or failed to start */
	int socket;
	VECTOR(char) requests;
	size_t sent_bytes;
	VECTOR(uint64_t) answers;
	size_t received_bytes;
	int64_t unanswered;
	char *problem;
};

/* Passes on a code_object or a code_path. */
void namer_ask(struct recorder *recorder, const uint64_t *record);

/* Sends what it can, and adds the answers that have come to the log. */
void namer_exchange(struct recorder *recorder);

/* Waits for the last answers, and tells of paths that got none. */
void namer_finish(struct recorder *recorder);
