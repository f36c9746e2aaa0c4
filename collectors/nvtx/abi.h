/* The part of NVTX's binary interface that a tool needs, so that we build without its headers.
 * It is the same in NVTX 2 and 3. tests/nvtx runs programs built with the real headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum message_type {
	MESSAGE_ASCII = 1,
	MESSAGE_WIDE,
	MESSAGE_REGISTERED,
};

struct message {
	int32_t type;
	const void *value;
};

enum payload_type {
	PAYLOAD_UINT64 = 1,
	PAYLOAD_INT64,
	PAYLOAD_DOUBLE,
	PAYLOAD_UINT32,
	PAYLOAD_INT32,
	PAYLOAD_FLOAT,
};

enum {
	COLOR_ARGB = 1,
	NO_RANGE_TO_POP = -1,
};

struct event_attributes {
	uint16_t version;
	uint16_t size;
	uint32_t category;
	int32_t color_type;
	uint32_t color;
	int32_t payload_type;
	int32_t reserved;
	union {
		int64_t int64;
		double real64;
		uint32_t uint32;
		int32_t int32;
		float real32;
	} payload;
	struct message message;
};

enum resource_type {
	RESOURCE_THREAD = 0x10003,
	RESOURCE_CUDA_DEVICE = 0x40001,
	RESOURCE_CUDA_CONTEXT,
	RESOURCE_CUDA_STREAM,
	RESOURCE_CUDA_EVENT,
	RESOURCE_OPENCL_DEVICE = 0x60001,
	RESOURCE_OPENCL_CONTEXT,
	RESOURCE_OPENCL_QUEUE,
	RESOURCE_OPENCL_MEMORY,
	RESOURCE_OPENCL_SAMPLER,
	RESOURCE_OPENCL_PROGRAM,
	RESOURCE_OPENCL_EVENT,
};

struct resource_attributes {
	uint16_t version;
	uint16_t size;
	int32_t type;
	int64_t identifier;
	struct message message;
};

struct lock_attributes {
	uint16_t version;
	uint16_t size;
	int32_t message_type;
	const void *message;
};

/* Each has a table of functions, whose slots are numbered from 1. */
enum nvtx_module {
	MODULE_CORE = 1,
	MODULE_CUDA,
	MODULE_OPENCL,
	MODULE_CUDA_RUNTIME,
	MODULE_DOMAINS,
	MODULE_LOCKS,
};

enum {
	EXPORT_TABLE_CALLBACKS = 1,
};

typedef void (*nvtx_function)(void);

struct callbacks_table {
	size_t size;
	int (*get_slots)(enum nvtx_module module, nvtx_function ***slots, unsigned *count);
};

enum {
	EXTENSION_PAYLOAD = 2,
	PAYLOAD_FIRST_EVENT_SLOT = 2, /* mark, push, pop, start and end follow each other */
};

struct extension_segment {
	size_t id;
	size_t slot_count;
	nvtx_function *slots;
};

/* The first fields of what an extension tells of itself. */
struct extension {
	uint16_t version;
	uint16_t size;
	uint16_t module;
	uint16_t compatibility;
	size_t segment_count;
	const struct extension_segment *segments;
};
