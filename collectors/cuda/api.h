/* What each function of the runtime and the driver means to us. Functions are known by name, so
 * that those of a CUPTI newer than our headers are traced too. */
#pragma once

#include <stdint.h>

#include "collectors/cuda/libraries.h"

/* How a call is recorded when the program itself makes it. */
enum api_role {
	API_PLAIN,
	API_GETTER, /* only reads state; left out unless all calls are asked for */
	API_LAUNCH,
	API_GRAPH_LAUNCH,
	API_ALLOCATE,
	API_SYNC,
	API_POLL,
	API_ORDER,
	API_PROFILER_START,
	API_PROFILER_STOP,
};

/* What a driver function's arguments hold. The runtime's are never read: it calls the driver. */
enum api_shape {
	SHAPE_NONE,
	SHAPE_LAUNCH,
	SHAPE_LAUNCH_WITH_CONFIG,
	SHAPE_GRAPH_LAUNCH,
	SHAPE_CONTEXT_SYNC,
	SHAPE_NAMED_CONTEXT_SYNC,
	SHAPE_STREAM_SYNC,
	SHAPE_EVENT_SYNC,
	SHAPE_EVENT_RECORD,
	SHAPE_STREAM_WAIT,
	SHAPE_COPY,
	SHAPE_BLOCKING_DOWNLOAD,
	SHAPE_ALLOCATE,
	SHAPE_ALLOCATE_MANAGED,
	SHAPE_BEGIN_CAPTURE,
	SHAPE_END_CAPTURE,
};

struct api {
	enum api_role role : 8;
	enum api_shape shape : 8;
	bool is_driver : 1;
	bool per_thread_stream : 1; /* stream 0 is the thread's own */
};

/* Asks CUPTI for the callbacks that the settings need. */
void api_enable(CUpti_SubscriberHandle subscriber);

/* `domain` is the driver's or the runtime's, and the callback is one that we asked for. */
struct api api_find(CUpti_CallbackDomain domain, CUpti_CallbackId id);
