/* Opens the very file that a process had mapped, or none. */
#pragma once

#include <sys/types.h>

#include "common/mapped_file.h"

struct sighted_file {
	struct mapped_file file;
	pid_t pid;	 /* as our /proc has it; the process may be gone */
	int64_t wall_ns; /* when it had the file mapped */
};

/* `path` is the file's, without the kernel's mark of a removal. Returns a descriptor, or -1. */
int open_mapped(const struct sighted_file *sighted, const char *path);
