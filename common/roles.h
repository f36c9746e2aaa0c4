/* What an event means to a reader. Each source gives its names their roles in its records.def, and
 * readers ask for the role, so that they need not know sources or names. No file stores a role's
 * number. tools/generate/roles.py reads the two lists below. */
#pragma once

#include <stdbool.h>

/* X(constant, word in SQL, description) */
#define ROLE_FAMILIES(X)                                                                           \
	X(OTHER, "other", "Anything else")                                                         \
	X(COMMUNICATION, "communication", "Every MPI call")                                        \
	X(DEVICE_CALL, "device-call", "Every CUDA call on the host")                               \
	X(DEVICE_WORK, "device-work", "What ran on a GPU")                                         \
	X(ANNOTATION, "annotation", "What the program says of itself")                             \
	X(SYSTEM, "system", "Calls of the C library, and waits among threads")

/* X(constant, family, word in SQL, description) */
#define ROLES(X)                                                                                   \
	X(OTHER, OTHER, "other", "None of the other roles")                                        \
	X(CONSTRUCT, OTHER, "construct",                                                           \
	  "An OpenMP region, share of work or task, or an OpenACC construct")                      \
	X(DEVICE_TRANSFER, OTHER, "device-transfer",                                               \
	  "Queues a collective, send or receive between GPUs")                                     \
	X(DEVICE_COMMUNICATION, OTHER, "device-communication", "Any other NCCL call")              \
	X(INIT, COMMUNICATION, "init", "Starts the library")                                       \
	X(FINALIZE, COMMUNICATION, "finalize", "Ends the library")                                 \
	X(ABORT, COMMUNICATION, "abort", "Ends the job")                                           \
	X(SEND, COMMUNICATION, "send", "Sends a message, or begins to")                            \
	X(RECEIVE, COMMUNICATION, "receive", "Receives a message, or begins to")                   \
	X(EXCHANGE, COMMUNICATION, "exchange", "Sends and receives in one call")                   \
	X(PROBE, COMMUNICATION, "probe", "Waits for a message without receiving it")               \
	X(WAIT, COMMUNICATION, "wait", "Waits for all of its requests")                            \
	X(WAIT_ANY, COMMUNICATION, "wait-any", "Waits for at least one of its requests")           \
	X(TEST, COMMUNICATION, "test", "Completes requests that are done, without waiting")        \
	X(TEST_ALL, COMMUNICATION, "test-all", "Completes its requests only if all are done")      \
	X(POLL, COMMUNICATION, "poll",                                                             \
	  "Asks whether something has come, and completes no request")                             \
	X(COLLECTIVE, COMMUNICATION, "collective",                                                 \
	  "A call that all members of a communicator, window or file make")                        \
	X(BROADCAST, COMMUNICATION, "broadcast", "A collective whose data flows from the root")    \
	X(START_COLLECTIVE, COMMUNICATION, "start-collective",                                     \
	  "Begins a collective that another call ends")                                            \
	X(START_BROADCAST, COMMUNICATION, "start-broadcast",                                       \
	  "Begins a broadcast that another call ends")                                             \
	X(START, COMMUNICATION, "start", "Starts persistent requests")                             \
	X(ONE_SIDED, COMMUNICATION, "one-sided",                                                   \
	  "An access to a window, or its synchronization, unless collective")                      \
	X(PARALLEL_IO, COMMUNICATION, "parallel-io",                                               \
	  "An access to a file through MPI, unless collective")                                    \
	X(COMMUNICATION, COMMUNICATION, "communication", "Any other MPI call")                     \
	X(LAUNCH, DEVICE_CALL, "launch", "Launches one kernel")                                    \
	X(DEVICE_WAIT, DEVICE_CALL, "device-wait",                                                 \
	  "May wait for the GPU: a synchronization, a copy or a release of memory")                \
	X(DEVICE_POLL, DEVICE_CALL, "device-poll", "Asks whether the GPU is done")                 \
	X(DEVICE_CALL, DEVICE_CALL, "device-call", "Any other CUDA call")                          \
	X(KERNEL, DEVICE_WORK, "kernel", "A kernel")                                               \
	X(COMMUNICATION_KERNEL, DEVICE_WORK, "communication-kernel",                               \
	  "A kernel that moves data between GPUs, or waits to")                                    \
	X(GRAPH, DEVICE_WORK, "graph", "A graph, traced as a whole")                               \
	X(COPY, DEVICE_WORK, "copy", "A copy or a memset")                                         \
	X(MIGRATION, DEVICE_WORK, "migration", "A move of unified memory")                         \
	X(RANGE, ANNOTATION, "range", "A range that nests with the others of its thread")          \
	X(OPEN_RANGE, ANNOTATION, "open-range",                                                    \
	  "A range that any thread may end, and that need not nest")                               \
	X(MARK, ANNOTATION, "mark", "A moment")                                                    \
	X(IO, SYSTEM, "io", "A call on a file or socket")                                          \
	X(LOCK, SYSTEM, "lock", "A wait for a lock")                                               \
	X(THREAD_WAIT, SYSTEM, "thread-wait",                                                      \
	  "A wait for other threads: a join, condition, barrier or semaphore")                     \
	X(INPUT_WAIT, SYSTEM, "input-wait", "A wait for a file or socket to be ready")             \
	X(SYSTEM_CALL, SYSTEM, "system-call", "Any other call of the C library")

#define X(constant, ...) FAMILY_##constant,
enum role_family {
	ROLE_FAMILIES(X) FAMILY_COUNT
};
#undef X

#define X(constant, ...) ROLE_##constant,
enum role {
	ROLES(X) ROLE_COUNT
};
#undef X

static inline enum role_family role_family(enum role role)
{
#define X(constant, family, ...) FAMILY_##family,
	static const enum role_family families[] = {ROLES(X)};
#undef X

	return families[role];
}

static inline bool role_is_range(enum role role)
{
	return role == ROLE_RANGE || role == ROLE_OPEN_RANGE;
}

static inline bool role_is_poll(enum role role)
{
	return role == ROLE_TEST || role == ROLE_TEST_ALL || role == ROLE_POLL;
}

/* A call to CUDA or NCCL. */
static inline bool role_is_for_device(enum role role)
{
	return role_family(role) == FAMILY_DEVICE_CALL || role == ROLE_DEVICE_TRANSFER ||
	       role == ROLE_DEVICE_COMMUNICATION;
}

static inline bool role_is_kernel(enum role role)
{
	return role == ROLE_KERNEL || role == ROLE_COMMUNICATION_KERNEL;
}

/* The ways in which a rank can be busy: see model/busy.h. */
enum busy_kind {
	BUSY_MPI,
	BUSY_CUDA,
	BUSY_GPU,
	BUSY_KINDS,
};

/* BUSY_KINDS for none. Unified memory moves without the GPU's doing anything. */
static inline enum busy_kind role_busy_kind(enum role role)
{
	switch (role_family(role)) {
	case FAMILY_COMMUNICATION:
		return BUSY_MPI;
	case FAMILY_DEVICE_CALL:
		return BUSY_CUDA;
	case FAMILY_DEVICE_WORK:
		return role == ROLE_MIGRATION ? BUSY_KINDS : BUSY_GPU;
	default:
		return BUSY_KINDS;
	}
}

static inline const char *role_word(enum role role)
{
#define X(constant, family, word, description) word,
	static const char *const words[] = {ROLES(X)};
#undef X

	return words[role];
}

static inline const char *role_family_word(enum role_family family)
{
#define X(constant, word, description) word,
	static const char *const words[] = {ROLE_FAMILIES(X)};
#undef X

	return words[family];
}
