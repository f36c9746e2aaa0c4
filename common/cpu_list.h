/* A process's binding as text, such as 0-3,8. */
#pragma once

#include <sched.h>
#include <stddef.h>

enum {
	CPU_LIST_MAX_BYTES = 5 * CPU_SETSIZE,
};

/* Lists the cores that the main thread of `pid` may use, and returns how many they are. Returns 0
 * if they cannot be read or the list does not fit. Keeps errno. */
int cpu_list_of(pid_t pid, char *list, size_t size);
