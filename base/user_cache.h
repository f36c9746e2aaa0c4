/* The user's folder for files that only save time, and may be deleted at any moment. */
#pragma once

#include <stdbool.h>

/* $XDG_CACHE_HOME/trace, or ~/.cache/trace. The caller frees it. */
char *user_cache_folder(void);

/* Makes the folder, for this user alone, if it is missing. Returns whether we may write in it. */
bool user_cache_prepare(const char *folder);

/* Deletes the files with this suffix that nobody has touched for a week. */
void user_cache_delete_unused(const char *folder, const char *suffix);
