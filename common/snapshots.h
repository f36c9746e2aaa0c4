/* The file in a session through which threads hand copies of their stacks to the sampler.
 *
 * Unwinding within the program would take the loader's and the allocator's locks, at a moment
 * when the thread may hold any other. A copy takes none.
 */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>

#include "common/session.h"

#define SNAPSHOTS_FILE "snapshots"

enum {
	SNAPSHOT_SLOTS = 128,
	SNAPSHOT_STACK_BYTES = 16 * 1024,
	/* By DWARF's numbers for x86-64. */
	REGISTER_BP = 6,
	REGISTER_SP = 7,
	REGISTER_IP = 16,
	REGISTER_COUNT,
};

struct snapshot {
	event_ref event;
	uint32_t image;
	int32_t pid; /* as the process knows itself */
	int64_t pid_namespace;
	uint64_t registers[REGISTER_COUNT];
	uint64_t stack_bytes;
	uint8_t stack[SNAPSHOT_STACK_BYTES];
};

struct snapshots {
	_Atomic bool is_served;
	_Atomic uint32_t rounds; /* counts, and wakes, whenever the sampler has freed slots */
	_Atomic uint64_t lost;
	alignas(64) _Atomic uint32_t states[SNAPSHOT_SLOTS]; /* each an enum slot_state */
	struct snapshot slots[SNAPSHOT_SLOTS];
};
