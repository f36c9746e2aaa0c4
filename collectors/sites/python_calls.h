/* The Python functions that this thread is in, if the program is CPython or is linked with it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/code_path.h"

struct python_calls {
	int count;
	bool is_whole;
	uint64_t keys[CODE_PATH_MAX_PYTHON_CALLS]; /* the innermost first; see common/code_path.h */
};

/* Tells the namer of each call for which `is_new`, if given, is true. Keeps errno. */
void python_calls_read(struct python_calls *calls, bool (*is_new)(uint64_t key));
