/* Reads a running process, and never signals or stops it. For the sampler's main thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Where a thread entered the kernel, if it has left its core there. */
struct whereabouts {
	enum {
		THREAD_UNSEEN, /* gone, or hidden from us */
		THREAD_RUNS,   /* or is ready to */
		THREAD_BLOCKED,
	} state;
	int error; /* why it is unseen */
	uint64_t stack_pointer;
	uint64_t instruction;
	uint64_t hash; /* of these two, and of the system call with its arguments */
};

/* `file` is the thread's open /proc/PID/task/TID/syscall, or -1. */
struct whereabouts remote_whereabouts(pid_t pid, pid_t tid, int file);

/* Chooses the process for remote_read(), and forgets what was read before. */
void remote_begin(pid_t pid);

/* Reads whole pages, and each only once until the next remote_begin(). */
bool remote_read(uint64_t address, void *to, size_t bytes);

/* Whether a read since remote_begin() failed for lack of rights. */
bool remote_was_refused(void);
