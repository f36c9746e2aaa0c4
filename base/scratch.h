/* Files under a temporary name, so that no half-written file ever has a final one. A signal that
 * ends the process removes them; what SIGKILL leaves, scratch_sweep() finds. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* A fresh path in the folder of `final_path`. The caller frees it. */
char *scratch_name(const char *final_path);

/* A temporary base name that all who give the same key agree on. The caller frees it. */
char *scratch_agreed_name(uint64_t key);

/* As scratch_name(), for a file that a fatal signal is to remove. It is valid until
 * scratch_remove(). */
const char *scratch_beside(const char *final_path);

/* A temporary path may be made a folder. A signal then removes it if all that it holds was named
 * here first. */
const char *scratch_within(const char *folder, const char *name);

/* Removes the file, if it still has its temporary name. */
void scratch_remove(const char *path);

/* Blocks those signals in this thread. `before` gets its mask, and may be NULL. */
void scratch_hold_signals(sigset_t *before);

/* Removes the temporary files in `folder` whose makers are known to be gone, or all of them. */
void scratch_sweep(const char *folder, bool all);

/* Zeroed memory that is a nameless file in `folder`, for munmap() to free; or NULL, with errno. */
void *scratch_map(const char *folder, size_t bytes);
const char *scratch_map_folder(void);
