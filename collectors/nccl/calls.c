/* The NCCL collector: wrappers, on the program's own threads. NCCL's interface has only
 * pointers and ints, apart from its unique id, so its header is not needed. */
#include <unistd.h>

#include "collectors/core/intercept.h"
#include "collectors/nccl/operations.h"
#include "collectors/nccl/plugin.h"
#include "collectors/sites/call_paths.h"
#include "common/hash.h"
#include "record_writers.h"

enum {
	NCCL_SUCCESS = 0,
	NCCL_IN_PROGRESS = 7,
	NCCL_SPLIT_NOCOLOR = -1,
};

struct unique_id {
	char bytes[128];
};

/* NCCL calls some of its own functions. */
static bool is_recorded(void)
{
	return !is_in_wrapper && trace_core_wants(SOURCE_NCCL);
}

static void enter(event_ref event)
{
	is_in_wrapper = true;
	trace_core_operation = event;
}

static void leave(const char *name, int result)
{
	static atomic_flag noted = ATOMIC_FLAG_INIT;

	path_end_call(trace_core_operation);
	trace_core_operation = 0;
	is_in_wrapper = false;
	if (result != NCCL_SUCCESS && result != NCCL_IN_PROGRESS &&
	    !atomic_flag_test_and_set(&noted))
		trace_core_note(SEVERITY_WARNING, "nccl-error", RECORD_NULL,
				"%s was the first NCCL call to fail, with ncclResult_t %d; "
				"NCCL_DEBUG=WARN prints why",
				name, result);
}

#define LIST(...) __VA_ARGS__

/* clang-format off */
#define WRAPPED(X, ...) \
	X(ncclReduce, __VA_ARGS__) X(ncclAllReduce, __VA_ARGS__) X(ncclReduceScatter, __VA_ARGS__) \
	X(ncclBroadcast, __VA_ARGS__) X(ncclGather, __VA_ARGS__) X(ncclScatter, __VA_ARGS__) \
	X(ncclAllGather, __VA_ARGS__) X(ncclAlltoAll, __VA_ARGS__) X(ncclBcast, __VA_ARGS__) \
	X(ncclSend, __VA_ARGS__) X(ncclRecv, __VA_ARGS__) \
	X(ncclGroupStart, __VA_ARGS__) X(ncclGroupEnd, __VA_ARGS__) \
	X(ncclCommInitRank, __VA_ARGS__) X(ncclCommInitRankConfig, __VA_ARGS__) \
	X(ncclCommInitRankScalable, __VA_ARGS__) X(ncclCommInitAll, __VA_ARGS__) \
	X(ncclCommSplit, __VA_ARGS__) X(ncclCommFinalize, __VA_ARGS__) \
	X(ncclCommDestroy, __VA_ARGS__) X(ncclCommAbort, __VA_ARGS__) \
	X(ncclCommShrink, __VA_ARGS__) X(ncclGroupSimulateEnd, __VA_ARGS__) \
	X(ncclCommGetAsyncError, __VA_ARGS__)
/* clang-format on */
#define FUNCTIONS(X) WRAPPED(X, ) X(ncclCommUserRank, ) X(ncclCommCount, )
#define DECLARE_TARGET(name, ...) void *name;

/* PyTorch, JAX and CuPy may each bring their own. */
static struct library {
	FUNCTIONS(DECLARE_TARGET)
} libraries[4];

/* The one that this thread's latest call was to. */
static FAST_THREAD_LOCAL const struct library *called;

#define WRAP_COPY(copy, name, parameters, arguments)                                               \
	static int name##_##copy(LIST parameters)                                                  \
	{                                                                                          \
		called = &libraries[copy];                                                         \
		return name(LIST arguments);                                                       \
	}

/* `begin` records the event. `made` runs after a call that did not fail. */
#define WRAP(name, parameters, arguments, begin, made)                                             \
	__attribute__((noinline)) static int name(LIST parameters)                                 \
	{                                                                                          \
		__typeof__(name) *call = called->name;                                             \
                                                                                                   \
		if (!is_recorded())                                                                \
			return call(LIST arguments);                                               \
		enter(begin);                                                                      \
                                                                                                   \
		int result = call(LIST arguments);                                                 \
                                                                                                   \
		if (result == NCCL_SUCCESS || result == NCCL_IN_PROGRESS)                          \
			(made);                                                                    \
		leave(#name, result);                                                              \
		return result;                                                                     \
	}                                                                                          \
	COPIES_4(WRAP_COPY, name, parameters, arguments)

static event_ref begin_operation(void *comm, struct operation operation)
{
	return operation_begin(
		communicator_find(comm, called->ncclCommUserRank, called->ncclCommCount), operation,
		group_current());
}

/* Every operation has a count and a type, and ends with a communicator and a stream. */
#define OPERATION(name, parameters, arguments, flow, reduction, peer)                              \
	WRAP(name, (LIST parameters, void *comm, void *stream), (LIST arguments, comm, stream),    \
	     begin_operation(comm, (struct operation){#name, flow, count, type, reduction, peer}), \
	     (void)0)

#define BUFFERS void *from, void *to, size_t count, int type
#define COLLECTIVE(name, parameters, arguments, reduction, root)                                   \
	OPERATION(name, parameters, arguments, FLOW_COLLECTIVE, reduction, root)
#define REDUCING(name) COLLECTIVE(name, (BUFFERS, int op), (from, to, count, type, op), op, NONE)
#define ROOTED(name)                                                                               \
	COLLECTIVE(name, (BUFFERS, int root), (from, to, count, type, root), NONE, root)
#define UNROOTED(name) COLLECTIVE(name, (BUFFERS), (from, to, count, type), NONE, NONE)
#define ONE_BUFFER(name, flow)                                                                     \
	OPERATION(name, (void *buffer, size_t count, int type, int peer),                          \
		  (buffer, count, type, peer), flow, NONE, peer)

COLLECTIVE(ncclReduce, (BUFFERS, int op, int root), (from, to, count, type, op, root), op, root)
REDUCING(ncclAllReduce)
REDUCING(ncclReduceScatter)
ROOTED(ncclBroadcast)
ROOTED(ncclGather)
ROOTED(ncclScatter)
UNROOTED(ncclAllGather)
UNROOTED(ncclAlltoAll)
ONE_BUFFER(ncclBcast, FLOW_COLLECTIVE)
ONE_BUFFER(ncclSend, FLOW_SEND)
ONE_BUFFER(ncclRecv, FLOW_RECEIVE)

WRAP(ncclGroupStart, (void), (), group_begin("ncclGroupStart"), (void)0)
WRAP(ncclGroupEnd, (void), (), group_begin_end("ncclGroupEnd"), communicators_collect())
WRAP(ncclGroupSimulateEnd, (void *estimate), (estimate), group_begin_end("ncclGroupSimulateEnd"),
     communicators_collect())

static void add_by_id(void *comm, const struct unique_id *id, int rank, int size)
{
	communicator_add(comm, hash_bytes(0, id, sizeof(*id)), rank, size);
}

static void add_all(void **comms, int size)
{
	uint64_t seed = hash_word(ticks_now(), (uint64_t)getpid());

	for (int rank = 0; rank < size; rank++)
		communicator_add(comms[rank], seed, rank, size);
}

static void add_split(void *parent, int color, void **comm)
{
	communicator_add_child(parent, 0, color, color == NCCL_SPLIT_NOCOLOR ? NULL : comm);
}

/* The excluded ranks make no call, and the others may list them in any order. */
static void add_shrunk(void *parent, const int *excluded, int count, void **comm)
{
	uint64_t callers = 0;

	for (int index = 0; index < count; index++)
		callers += hash_word(0, (uint64_t)excluded[index]);
	communicator_add_child(parent, callers, 0, comm);
}

/* The call may be given the place in which an earlier one's handle has arrived. */
static event_ref begin_call(const char *name)
{
	communicators_collect();
	plugin_note_wrappers();
	trace_nccl_offer_plugin();

	event_ref event = record_nccl_call(TEXT_CONSTANT(name));

	path_begin_call(event, PATH_PLACE(name));
	return event;
}

/* Before the call, after which another thread's new communicator may get the same handle. */
static event_ref begin_ending(const char *name, void *comm)
{
	communicator_forget(comm);
	return begin_call(name);
}

#define CALL(name, parameters, arguments, made)                                                    \
	WRAP(name, parameters, arguments, begin_call(#name), made)

CALL(ncclCommInitRank, (void **comm, int size, struct unique_id id, int rank),
     (comm, size, id, rank), add_by_id(*comm, &id, rank, size))
CALL(ncclCommInitRankConfig, (void **comm, int size, struct unique_id id, int rank, void *config),
     (comm, size, id, rank, config), add_by_id(*comm, &id, rank, size))
CALL(ncclCommInitRankScalable,
     (void **comm, int size, int rank, int id_count, struct unique_id *ids, void *config),
     (comm, size, rank, id_count, ids, config), add_by_id(*comm, ids, rank, size))
CALL(ncclCommInitAll, (void **comms, int size, const int *devices), (comms, size, devices),
     add_all(comms, size))
CALL(ncclCommSplit, (void *parent, int color, int key, void **comm, void *config),
     (parent, color, key, comm, config), add_split(parent, color, comm))
CALL(ncclCommShrink, (void *parent, int *excluded, int count, void **comm, void *config, int flags),
     (parent, excluded, count, comm, config, flags), add_shrunk(parent, excluded, count, comm))
CALL(ncclCommFinalize, (void *comm), (comm), (void)0)
WRAP(ncclCommDestroy, (void *comm), (comm), begin_ending("ncclCommDestroy", comm), (void)0)
WRAP(ncclCommAbort, (void *comm), (comm), begin_ending("ncclCommAbort", comm), (void)0)

/* No event. By this call a program learns that a non-blocking split is done, and it may then
 * reuse the place of the new handle. */
static int ncclCommGetAsyncError(void *comm, int *state)
{
	__typeof__(ncclCommGetAsyncError) *call = called->ncclCommGetAsyncError;
	int result = call(comm, state);

	communicators_collect();
	return result;
}

COPIES_4(WRAP_COPY, ncclCommGetAsyncError, (void *comm, int *state), (comm, state))

#define NAME(name, ...) #name,
#define WRAPPER(name, copy) name##_##copy,
#define WRAPPERS(copy, ...) {WRAPPED(WRAPPER, copy)},

static const char *const names[] = {FUNCTIONS(NAME)};
static void *const wrappers[][sizeof(names) / sizeof(*names)] = {COPIES_4(WRAPPERS, )};
static const struct interception nccl = {INTERCEPTION_OF(SOURCE_NCCL, names, wrappers, libraries)};

INTERCEPT(&nccl);
