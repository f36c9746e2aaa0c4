/* The unwind tables need rbp for a function that keeps a frame pointer. Mostly a function that it
 * called has saved rbp on the stack. If none has, the frame's end is searched for: a return address
 * whose call leads to that function, and from which the rest of the stack unwinds to its root.
 * Without one the stack stays cut. */
#include "tracer/sampler/blocked_unwind.h"

#include <string.h>

enum {
	PROLOGUE_BYTES = 96,
	/* Beyond its locals, a frame without alloca has only saved registers and padding. */
	SLACK_BYTES = 5 * 8 + 64,
	SEARCHED_BYTES = 64 * 1024,
	LONGEST_CALL_BYTES = 7,
};

enum call {
	NO_CALL_OF_IT,
	CALL_OF_ANY, /* through a pointer or the PLT */
	CALL_OF_IT,
};

static int64_t signed_32(const uint8_t *bytes)
{
	int32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

/* What the prologue takes for locals, at least. Negative if it sets no frame pointer. */
static int64_t local_bytes(struct place function)
{
	const uint8_t *code = object_bytes(function.object, function.address, PROLOGUE_BYTES);
	const uint8_t *next = code ? memmem(code, PROLOGUE_BYTES, "\x48\x89\xe5", 3) : NULL;

	if (!next) /* mov %rsp,%rbp */
		return -1;
	for (; next + 7 <= code + PROLOGUE_BYTES && *next != 0xe8; next++) {
		if (memcmp(next, "\x48\x83\xec", 3) == 0) /* sub $BYTE,%rsp */
			return next[3] & 0x7f;
		if (memcmp(next, "\x48\x81\xec", 3) == 0) /* sub $WORD,%rsp */
			return signed_32(next + 3);
	}
	return 0;
}

static bool is_plt_entry(struct place place)
{
	const uint8_t *code = object_bytes(place.object, place.address, 7);

	/* jmp *DISTANCE(%rip), perhaps after endbr64 and a prefix. */
	return code && memmem(code, 7, "\xff\x25", 2);
}

/* Of `call *OPERAND`, by its ModRM byte; 0 for any other instruction. */
static int indirect_call_bytes(const uint8_t *code)
{
	int mode = code[1] >> 6;
	int base = code[1] & 7;

	if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
		return 0;
	if (mode == 3)
		return 2;
	return 2 + (base == 4) + (mode == 1) + 4 * (mode == 2 || (mode == 0 && base == 5));
}

static enum call call_before(struct place after, struct place function)
{
	const uint8_t *code =
		after.object ? object_bytes(after.object, after.address - LONGEST_CALL_BYTES,
					    LONGEST_CALL_BYTES)
			     : NULL;

	if (!code)
		return NO_CALL_OF_IT;

	const uint8_t *end = code + LONGEST_CALL_BYTES;
	struct place target = {after.object, after.address + (uint64_t)signed_32(end - 4)};

	if (end[-5] == 0xe8 && target.object == function.object &&
	    target.address == function.address)
		return CALL_OF_IT;
	if (end[-5] == 0xe8 && is_plt_entry(target))
		return CALL_OF_ANY;
	for (int bytes = 2; bytes <= LONGEST_CALL_BYTES; bytes++)
		if (indirect_call_bytes(end - bytes) == bytes)
			return CALL_OF_ANY;
	return NO_CALL_OF_IT;
}

static void unwind_with(struct space *space, const struct whereabouts *where,
			uint64_t frame_pointer, struct callers *callers)
{
	const uint64_t registers[REGISTER_COUNT] = {[REGISTER_BP] = frame_pointer,
						    [REGISTER_SP] = where->stack_pointer,
						    [REGISTER_IP] = where->instruction};

	unwind(space, (struct thread_state){.registers = registers, .read_more = remote_read},
	       callers);
}

/* For the outermost of the callers. */
static void search_frame_pointer(struct space *space, const struct whereabouts *where,
				 struct callers *callers)
{
	static struct callers trial;
	struct place last = callers->places[callers->count - 1];
	struct place function = {last.object, object_function_start(last.object, last.address)};
	int64_t locals = function.address ? local_bytes(function) : -1;
	uint64_t least = callers->stack_pointers[callers->count - 1] + (uint64_t)locals;
	uint64_t return_address;

	for (uint64_t frame = least; locals >= 0 && frame < least + SEARCHED_BYTES &&
				     remote_read(frame + 8, &return_address, 8);
	     frame += 8) {
		enum call call = call_before(space_find(space, return_address), function);

		if (call == NO_CALL_OF_IT || (call == CALL_OF_ANY && frame > least + SLACK_BYTES))
			continue;
		unwind_with(space, where, frame, &trial);
		if (trial.is_whole) {
			*callers = trial;
			return;
		}
	}
}

void unwind_blocked(struct space *space, const struct whereabouts *where, struct callers *callers)
{
	unwind_with(space, where, 0, callers);
	if (!callers->is_whole && !callers->met_unmapped && callers->count &&
	    callers->count < MAX_CALLERS)
		search_frame_pointer(space, where, callers);
}
