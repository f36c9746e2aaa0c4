/* Looks into the program for the sampler, where only an ancestor may.
 *
 * That is so under Yama's ptrace_scope 1. PR_SET_PTRACER would let the sampler in, but a process
 * has one such slot, which Open MPI and UCX use. So a thread of the supervisor makes the two system
 * calls on request. It interprets nothing, and only the sampler holds the other end of its socket.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum {
	RELAY_MAX_BYTES = 4096,
};

struct relay_request {
	int32_t pid;
	int32_t tid;	  /* whose /proc/PID/task/TID/syscall is wanted; 0 for memory */
	uint64_t address; /* of RELAY_MAX_BYTES of memory */
};

/* Does it in this process. Returns how many bytes it read, or -errno. */
ssize_t relay_read(const struct relay_request *request, void *bytes);

/* For the supervisor: before it forks the program, and after. The first returns the descriptor that
 * it must keep open, or -1. */
int relay_open(void);
void relay_serve(void);

/* The sampler's end, in the child that has not yet become the program; else -1. */
int relay_descriptor(void);

/* As relay_read(), by the supervisor. -ETIMEDOUT while that is stopped, and -ENOTCONN if
 * `descriptor` leads to none. */
ssize_t relay_ask(int descriptor, const struct relay_request *request, void *bytes);
