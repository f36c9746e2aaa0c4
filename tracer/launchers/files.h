/* The small text files that launchers read. */
#pragma once

#include <stddef.h>

/* The file's bytes and a NUL, which the caller frees; `size` may be NULL. Fails, with NULL, for a
 * pipe too, since reading would take its text from the launcher. */
char *small_file_read(const char *path, size_t *size);

int small_file_write(const char *path, const char *text);
