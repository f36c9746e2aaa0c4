/* How to get from a frame to its caller's, by the unwind tables that C++ exceptions use. The
 * Linux Standard Base describes .eh_frame, and DWARF's "Call Frame Information" its instructions.
 * Only the stack pointer, the frame pointer and the return address are followed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What the frame's base, DWARF's CFA, is. That is the caller's stack pointer. */
enum frame_base {
	BASE_UNKNOWN, /* there is no table, or it needs more than we follow */
	BASE_NONE,    /* the outermost frame */
	BASE_SP,      /* the stack pointer, plus base_offset */
	BASE_FP,
	BASE_AT_FP, /* the word at the frame pointer plus base_offset: an aligned stack */
};

/* Where the caller's frame pointer is. */
enum saved_fp {
	FP_UNCHANGED,
	FP_AT_BASE, /* plus fp_offset */
	FP_AT_FP,
	FP_LOST,
};

struct frame_rule {
	int32_t base_offset;
	int32_t return_offset; /* from the base */
	int32_t fp_offset;
	uint16_t base;
	uint16_t fp;
};

/* An object's .eh_frame_hdr, and the memory around it that may be read. */
struct unwind_tables {
	const uint8_t *header;
	uintptr_t low;
	uintptr_t high;
};

/* For a frame that is at this instruction, whose address is as if the object were loaded where its
 * tables are. It reads nothing but those. */
struct frame_rule frame_rule_at(struct unwind_tables tables, uintptr_t address);

struct frame_registers {
	uintptr_t pc;
	uintptr_t sp;
	uintptr_t fp;
};

/* Goes to the caller's frame, by a rule that has a base. `load` reads a word of the stack. */
static inline __attribute__((always_inline)) bool
frame_step(struct frame_registers *at, struct frame_rule rule,
	   bool (*load)(void *context, uintptr_t address, uintptr_t *value), void *context)
{
	uintptr_t base = (rule.base == BASE_SP ? at->sp : at->fp) + (uintptr_t)rule.base_offset;
	uintptr_t fp = rule.fp == FP_UNCHANGED ? at->fp : 0;
	uintptr_t pc;

	if (rule.base == BASE_AT_FP && !load(context, base, &base))
		return false;
	if (base <= at->sp || !load(context, base + (uintptr_t)rule.return_offset, &pc))
		return false;
	if ((rule.fp == FP_AT_BASE || rule.fp == FP_AT_FP) &&
	    !load(context, (rule.fp == FP_AT_BASE ? base : at->fp) + (uintptr_t)rule.fp_offset,
		  &fp))
		return false;
	*at = (struct frame_registers){pc, base, fp};
	return pc;
}
