/* How to get from a frame to its caller's, by the unwind tables that C++ exceptions use. The
 * Linux Standard Base describes .eh_frame, and DWARF's "Call Frame Information" its instructions.
 * Only the stack pointer, the frame pointer and the return address are followed. */
#pragma once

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

/* For a frame that is at this instruction. It reads nothing but the tables. */
struct frame_rule frame_rule_at(uintptr_t address);
