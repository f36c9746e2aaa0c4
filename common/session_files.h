/* The files that a session's processes map, and the limit on their room in /dev/shm.
 *
 * MPI and the program need /dev/shm too, and die if it is full. So one user's sessions on a node
 * together hold at most a quarter of what is free there. They add up their sizes in one small file,
 * to which each session's folder has a hard link. A file past the limit goes to the temporary
 * folder, and the session's folder gets a symbolic link to it.
 */
#pragma once

#include "common/session.h"

#define SESSION_PREFIX "trace-"
#define NODE_TOTAL_FILE "node-total"

typedef _Atomic int64_t node_total;

/* Makes a file and maps it, zeroed. It is allocated in full, or a store could raise SIGBUS.
 * Returns NULL, with errno, on failure. */
void *map_new_file(const char *path, size_t bytes);

/* Counts room towards the node's total. Returns false, with errno, if that would pass the limit. */
bool node_total_take(const char *folder, size_t bytes);
void node_total_give_back(const char *folder, size_t bytes);

/* As map_new_file(), for a file of the session in `folder`. */
void *session_create_file(struct session *session, const char *folder, const char *name,
			  size_t bytes);
void session_remove_file(struct session *session, const char *folder, const char *name);

/* If `path` links to a file in the temporary folder, removes that file. */
void session_remove_overflow(const char *path);
