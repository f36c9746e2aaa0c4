#include "tracer/sampler/live_values.h"

#include <string.h>

enum {
	/* How far from a call its caller saves and restores what does not fit in registers. */
	SPILL_REACH_BYTES = 48,
	LONGEST_MOVE_BYTES = 8,
	OPCODE_STORE = 0x89,
	OPCODE_LOAD = 0x8b,
};

bool live_values_have(const struct live_values *live, uint64_t value)
{
	for (int index = 0; index < live->count; index++)
		if (live->values[index] == value)
			return true;
	return false;
}

bool live_frame_has(const struct live_values *live, uint64_t value)
{
	return live->frame && memmem(live->frame, live->frame_bytes, &value, sizeof(value));
}

static void add(struct live_values *live, uint64_t value)
{
	if (value && live->count < MAX_LIVE_VALUES && !live_values_have(live, value))
		live->values[live->count++] = value;
}

/* The SLOT of a move of 8 bytes between a register and SLOT(%rsp), or -1 for other code. */
static int64_t slot_of(const uint8_t *code, uint8_t opcode)
{
	int32_t slot;

	if ((code[0] & ~4) != 0x48 || code[1] != opcode || (code[2] & 7) != 4 || code[3] != 0x24)
		return -1;
	memcpy(&slot, code + 4, sizeof(slot));
	return code[2] >> 6 == 0   ? 0
	       : code[2] >> 6 == 1 ? (int8_t)slot
	       : code[2] >> 6 == 2 ? slot
				   : -1;
}

/* The nearest to the call first. */
static void add_spills(struct live_values *live, struct place call, uint8_t opcode)
{
	const uint8_t *code = object_bytes(call.object, call.address - SPILL_REACH_BYTES,
					   2 * SPILL_REACH_BYTES + LONGEST_MOVE_BYTES);

	for (int distance = 1; code && distance <= SPILL_REACH_BYTES; distance++) {
		int at = SPILL_REACH_BYTES + (opcode == OPCODE_LOAD ? distance : -distance);
		int64_t slot = slot_of(code + at, opcode);
		uint64_t value;

		if (slot >= 0 && (size_t)slot + sizeof(value) <= live->frame_bytes) {
			memcpy(&value, live->frame + slot, sizeof(value));
			add(live, value);
		}
	}
}

struct live_values live_values_of(const struct thread_state *state, const struct callers *callers,
				  uint32_t index)
{
	struct live_values live = {0};
	uint64_t start = callers->stack_pointers[index] - state->registers[REGISTER_SP];
	uint64_t end = index + 1 < callers->count
			       ? callers->stack_pointers[index + 1] - state->registers[REGISTER_SP]
			       : state->stack_bytes;

	if (start < end && end <= state->stack_bytes) {
		live.frame = state->stack + start;
		live.frame_bytes = end - start;
	}
	for (int number = 0; number < KEPT_REGISTERS; number++)
		add(&live, callers->registers[index][number]);
	for (int number = 0; index == 0 && number < REGISTER_IP; number++)
		add(&live, state->registers[number]);
	if (index > 0) {
		add_spills(&live, callers->places[index], OPCODE_STORE);
		add_spills(&live, callers->places[index], OPCODE_LOAD);
	}
	return live;
}
