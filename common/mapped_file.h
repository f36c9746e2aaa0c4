/* Which file a process has at an address. A path alone does not say: the file may have been
 * replaced since, or the process may see other mounts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mapped_file {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t device; /* as makedev() gives it */
	uint64_t inode;	 /* 0 for memory without a file */
	const char *path;
	bool is_code;
};

/* Visits the lines of a /proc/PID/maps until `visit` returns true, and returns whether it did.
 * A path lasts only for its visit. Allocates nothing, and makes no call that is traced. */
bool mapped_files_visit(const char *maps_path, bool (*visit)(const struct mapped_file *, void *),
			void *argument);

/* The length of a path from the kernel, without its mark of a file that was removed. */
int mapped_path_length(const char *path);
