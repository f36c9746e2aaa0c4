/* The kernels that a process has launched, by name, and which of their launches --kernel,
 * --kernel-skip and --kernel-count keep. Any thread may call these. */
#pragma once

#include <stdbool.h>

/* Lives as long as the process. */
struct kernel_name {
	struct kernel_name *next;
	const char *demangled;
	bool matches;
	char symbol[];
};

/* Once, before the others. */
void kernel_names_start(void);

/* Never NULL: a kernel without a name, or one met when memory is short, gets a stand-in. */
const struct kernel_name *kernel_name_find(const char *symbol);

/* Counts a launch of the kernel, and says whether to keep it. */
bool kernel_take_turn(const struct kernel_name *kernel);

/* Takes back the count of a launch that ran nothing. */
void kernel_return_turn(const struct kernel_name *kernel);

/* Says so if the options left nothing of the kernels that were launched. */
void kernel_names_finish(void);
