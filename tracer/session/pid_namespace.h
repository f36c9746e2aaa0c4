/* A process in a container has one pid for us, and another for itself. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* The process's pid namespace if that is not ours; 0 if it is, or if /proc does not tell. */
int64_t foreign_pid_namespace(pid_t pid);

/* The id that a process or thread has for itself, or 0 if it is gone. */
pid_t innermost_pid(pid_t pid);

/* Our pid for a process that knows itself by `own_pid`, or 0 if we see none. */
pid_t pid_from_namespace(int64_t pid_namespace, pid_t own_pid);
