/* The small text files that launchers read. */
#pragma once

#include <stddef.h>

/* The file's bytes and a NUL, which the caller frees. Fails, with NULL, for a pipe too, since
 * reading would take its text from the launcher. */
char *small_file_read(const char *path);

/* The same, for a file that may be larger than a script is. `size` may be NULL. */
char *small_file_read_up_to(const char *path, size_t max_bytes, size_t *size);

int small_file_write(const char *path, const char *text);
