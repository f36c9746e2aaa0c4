/* Walks the calling thread's stack, in a way that cannot harm the program: it allocates nothing,
 * opens no file, and reads only memory that it knows to be there. libunwind and backtrace() do not
 * promise that. Code without unwind tables ends the walk. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/code_path.h"

enum {
	SMALLEST_PAGE_BYTES = 4096,
};

struct walk {
	int count;
	bool is_whole;				   /* it reached the thread's first function */
	uintptr_t addresses[CODE_PATH_MAX_FRAMES]; /* of return, the innermost first */
};

/* Keeps errno. */
void walk_stack(struct walk *walk);

/* Whether the word at this address can be read. It costs a system call, and keeps errno. */
bool memory_is_readable(uintptr_t address);
