/* Within a wrapper, the plug-in only adds to the wrapper's event. Outside, it records the calls
 * itself. It asks for no event of a kernel's channels, since NCCL would add a host function to the
 * program's graphs for those. */
#include "collectors/nccl/plugin.h"

#include <stdlib.h>
#include <string.h>

#include "collectors/core/object.h"
#include "collectors/nccl/operations.h"
#include "collectors/sites/call_paths.h"
#include "record_writers.h"

/* NCCL's interface, as far as it is used: see its profiler_v5.h. */

enum {
	EVENT_COLLECTIVE = 1 << 1, /* these two come when the kernel has been launched */
	EVENT_MESSAGE = 1 << 2,
	EVENT_GROUP_CALL = 1 << 8,
	EVENT_COLLECTIVE_CALL = 1 << 9,
	EVENT_MESSAGE_CALL = 1 << 10,
	EVENT_LAUNCH = 1 << 11,

	STATE_GROUP_ENDS = 24,
};

struct description {
	uint64_t type;
	void *parent; /* a handle that start_event() gave */
	int rank;
	union {
		struct {
			bool is_captured;
			int depth; /* NCCL puts a group of its own around each operation */
		} group_call;
		struct {
			const char *function;
			size_t count;
			const char *datatype;
			int root;
		} collective_call;
		struct {
			const char *function;
			size_t count;
			const char *datatype;
			void *stream;
			bool is_captured;
		} message_call;
		struct {
			uint64_t number;
			const char *function;
			void *buffers[2];
			size_t count;
			int root;
			const char *datatype;
			uint8_t channels;
			uint8_t warps;
			const char *algorithm;
			const char *protocol;
		} collective;
		struct {
			const char *function;
			void *buffer;
			const char *datatype;
			size_t count;
			int peer;
		} message;
	};
};

struct profiler {
	const char *name;
	int (*init)(void **context, uint64_t hash, int *events, const char *name, int nodes,
		    int size, int rank, void *log);
	int (*start_event)(void *context, void **handle, const struct description *event);
	int (*stop_event)(void *handle);
	int (*record_state)(void *handle, int state, void *arguments);
	int (*finalize)(void *context);
};

/* A communicator's. It is also the handle of a group that began with that communicator. */
struct context {
	uint64_t hash;
	int rank;
	int size;
	bool is_added;
	_Atomic event_ref launcher; /* the call that ended its latest group */
};

/* Any other handle is an event, which may be 0, with a mark in the lowest bit. */
static void *handle_of(event_ref event)
{
	return address_pointer(event << 1 | 1);
}

static event_ref event_of(const void *handle)
{
	return (uintptr_t)handle >> 1;
}

static bool is_context(const void *handle)
{
	return handle && !((uintptr_t)handle & 1);
}

/* The handle of a launch in NCCL's own thread. */
static struct context foreign_launch;

static atomic_bool has_wrappers;

/* Of the group that this thread is in, outside the wrappers. */
static FAST_THREAD_LOCAL struct {
	const char *end_name; /* NULL if there is none, or its end has begun */
	bool is_ending;
} group;

void plugin_note_wrappers(void)
{
	has_wrappers = true;
}

static struct communicator *communicator_of(struct context *context)
{
	if (!context->is_added)
		communicator_add(context, context->hash, context->rank, context->size);
	context->is_added = true;
	return communicator_find(context, NULL, NULL);
}

static int datatype_of(const char *name)
{
	static const char *const names[] = {"ncclInt8",	    "ncclUint8",      "ncclInt32",
					    "ncclUint32",   "ncclInt64",      "ncclUint64",
					    "ncclFloat16",  "ncclFloat32",    "ncclFloat64",
					    "ncclBfloat16", "ncclFloat8e4m3", "ncclFloat8e5m2"};

	for (int type = 0; name && type < (int)(sizeof(names) / sizeof(*names)); type++)
		if (strcmp(name, names[type]) == 0)
			return type;
	return NONE;
}

/* `peer` counts only for a function that has a peer or a root. */
static event_ref record_operation(struct context *context, const char *function, size_t count,
				  const char *datatype, int peer, event_ref group_start)
{
	static const struct known {
		const char *name;
		enum flow flow;
		bool has_peer;
	} known[] = {
		{"ncclAllReduce", FLOW_COLLECTIVE, false},
		{"ncclSend", FLOW_SEND, true},
		{"ncclRecv", FLOW_RECEIVE, true},
		{"ncclAllGather", FLOW_COLLECTIVE, false},
		{"ncclReduceScatter", FLOW_COLLECTIVE, false},
		{"ncclBroadcast", FLOW_COLLECTIVE, true},
		{"ncclReduce", FLOW_COLLECTIVE, true},
		{"ncclCollective", FLOW_COLLECTIVE, false},
	};
	const struct known *found = known;

	while (found + 1 < known + sizeof(known) / sizeof(*known) &&
	       strcmp(found->name + strlen("nccl"), function ?: "") != 0)
		found++;

	struct operation operation = {found->name, found->flow,
				      count,	   datatype_of(datatype),
				      NONE,	   found->has_peer ? peer : NONE};
	event_ref event = operation_begin(communicator_of(context), operation, group_start);

	event_end(event);
	return event;
}

static void *start_group(struct context *context, bool is_programs)
{
	if (!is_in_wrapper && !group.end_name) {
		event_end(group_begin(is_programs ? "ncclGroupStart" : "ncclGroupStartInternal"));
		group.end_name = is_programs ? "ncclGroupEnd" : "ncclGroupEndInternal";
	}
	return context;
}

static void *start_collective_call(struct context *context, const struct description *event)
{
	if (is_in_wrapper)
		return handle_of(trace_core_operation);
	return handle_of(record_operation(
		context, event->collective_call.function, event->collective_call.count,
		event->collective_call.datatype, event->collective_call.root, group_current()));
}

/* A graph's collectives come again in a thread of CUDA's, and there is nothing to add then. */
static void record_method(const struct description *event)
{
	if (event->parent && (is_in_wrapper || group.is_ending))
		record_nccl_method(event_of(event->parent),
				   (struct record_nccl_method){TEXT(event->collective.algorithm),
							       TEXT(event->collective.protocol),
							       event->collective.channels});
}

static void *start_launch(const struct context *launched)
{
	if (is_in_wrapper || group.is_ending || !is_context(launched))
		return NULL;
	trace_core_operation = launched->launcher;
	return &foreign_launch;
}

static int start_event(void *context, void **handle, const struct description *event)
{
	*handle = NULL;
	if (!context)
		return 0;
	if (event->type == EVENT_GROUP_CALL)
		*handle = start_group(context, event->group_call.depth > 1);
	else if (event->type == EVENT_COLLECTIVE_CALL)
		*handle = start_collective_call(context, event);
	else if (event->type == EVENT_COLLECTIVE)
		record_method(event);
	else if (event->type == EVENT_LAUNCH)
		*handle = start_launch(event->parent);
	/* The peer is told only at the launch, which a graph makes many times or never. */
	else if (event->type == EVENT_MESSAGE_CALL && !is_in_wrapper &&
		 !event->message_call.is_captured)
		*handle = handle_of(group_current());
	else if (event->type == EVENT_MESSAGE && event->parent)
		record_operation(context, event->message.function, event->message.count,
				 event->message.datatype, event->message.peer,
				 event_of(event->parent));
	return 0;
}

static int record_state(void *handle, int state, void *arguments)
{
	(void)arguments;
	if (state != STATE_GROUP_ENDS || !is_context(handle))
		return 0;
	if (group.end_name) {
		trace_core_operation = group_begin_end(group.end_name);
		group.end_name = NULL;
		group.is_ending = true;
	}
	((struct context *)handle)->launcher = trace_core_operation;
	return 0;
}

static int stop_event(void *handle)
{
	if (handle == &foreign_launch) {
		trace_core_operation = 0;
	} else if (is_context(handle) && group.is_ending) {
		path_end_call(trace_core_operation);
		trace_core_operation = 0;
		group.is_ending = false;
	}
	return 0;
}

/* A failure of ours is never NCCL's: without a context, the communicator is left out. */
static int init(void **place, uint64_t hash, int *events, const char *name, int nodes, int size,
		int rank, void *log)
{
	struct context *context = *place = malloc(sizeof(*context));

	(void)name;
	(void)nodes;
	(void)log;
	*events = EVENT_COLLECTIVE | EVENT_MESSAGE | EVENT_GROUP_CALL | EVENT_COLLECTIVE_CALL |
		  EVENT_MESSAGE_CALL | EVENT_LAUNCH;
	if (!context)
		return 0;
	*context = (struct context){.hash = hash, .rank = rank, .size = size};
	if (!has_wrappers)
		communicator_of(context);
	return 0;
}

static int finalize(void *context)
{
	communicator_forget(context);
	free(context);
	return 0;
}

const struct profiler plugin = {"trace", init, start_event, stop_event, record_state, finalize};
