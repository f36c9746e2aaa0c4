/* Paths and whole files. Functions that fail leave the cause in errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/memory.h"

bool has_prefix(const char *text, const char *prefix);
bool has_suffix(const char *text, const char *suffix);

/* These return texts that the caller frees. */
char *without_suffix(const char *text, const char *suffix);
char *folder_of(const char *path);
char *absolute_path(const char *path);

bool is_folder(const char *path);
bool path_exists(const char *path);

/* Whether all of the bytes were moved. */
bool read_at(int file, void *bytes, size_t size, off_t offset);
bool write_at(int file, const void *bytes, size_t size, off_t offset);

/* Makes a file that must not exist yet. Of many who try at once, one succeeds. */
bool create_file(const char *path, const void *bytes, size_t size);

/* The names in a folder, with numbers in their natural order. Empty if it cannot be read. */
text_list list_folder(const char *folder);

/* Follows no symbolic link. */
void remove_tree(const char *path);
