/* Finds the callers in a copy of a thread's registers and stack. */
#pragma once

#include "common/snapshots.h"
#include "tracer/sampler/space.h"

enum {
	MAX_CALLERS = 512,
	KEPT_REGISTERS = 6, /* those that a call leaves alone */
};

struct thread_state {
	const uint64_t *registers; /* REGISTER_COUNT of them */
	const uint8_t *stack;	   /* from the stack pointer up */
	size_t stack_bytes;
	bool (*read_more)(uint64_t address, void *to, size_t bytes); /* beyond the copy, or NULL */
	bool (*wants_registers)(struct place place);		     /* or NULL */
};

struct callers {
	bool is_whole;	   /* the last one is the thread's first function */
	bool met_unmapped; /* it ended at an address that is in no known mapping */
	uint32_t count;
	struct place places[MAX_CALLERS];     /* innermost first */
	uint64_t stack_pointers[MAX_CALLERS]; /* in each; its return address is just below */
	uint64_t registers[MAX_CALLERS][KEPT_REGISTERS]; /* in each, if the state asks for them */
};

void unwind(struct space *space, struct thread_state state, struct callers *callers);

/* Forgets what was learnt about a space's code. */
void unwinder_drop(struct space *space);
