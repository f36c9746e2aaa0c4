#include "common/frame_rule.h"

#include <stddef.h>
#include <string.h>

/* DWARF's numbers. */
enum {
#if defined(__aarch64__)
	COLUMN_FP = 29,
	COLUMN_SP = 31,
#else
	COLUMN_FP = 6,
	COLUMN_SP = 7,
#endif
	OP_DEREF = 0x06,
	OP_BREG = 0x70,

	ENCODING_UDATA4 = 0x03,
	ENCODING_SDATA4 = 0x0b,
	ENCODING_FORMAT = 0x0f,
	ENCODING_TABLE = 0x3b, /* four bytes, from the start of .eh_frame_hdr */
};

enum instruction {
	CFA_NOP = 0x00,
	CFA_ADVANCE_LOC1 = 0x02,
	CFA_ADVANCE_LOC2,
	CFA_ADVANCE_LOC4,
	CFA_OFFSET_EXTENDED,
	CFA_RESTORE_EXTENDED,
	CFA_UNDEFINED,
	CFA_SAME_VALUE,
	CFA_REGISTER,
	CFA_REMEMBER_STATE,
	CFA_RESTORE_STATE,
	CFA_DEF_CFA,
	CFA_DEF_CFA_REGISTER,
	CFA_DEF_CFA_OFFSET,
	CFA_DEF_CFA_EXPRESSION,
	CFA_EXPRESSION,
	CFA_OFFSET_EXTENDED_SF,
	CFA_DEF_CFA_SF,
	CFA_DEF_CFA_OFFSET_SF,
	CFA_NEGATE_RA_STATE = 0x2d,
	CFA_GNU_ARGS_SIZE,
	/* These have their operand in the low six bits. */
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
	CFA_OPERAND = 0x3f,
};

enum {
	MAX_REMEMBERED = 4,
};

/* Past its end it reads zeros. */
struct cursor {
	const uint8_t *next;
	const uint8_t *end;
};

static uint64_t read_fixed(struct cursor *cursor, size_t bytes)
{
	uint64_t value = 0;

	if (cursor->end - cursor->next >= (ptrdiff_t)bytes)
		memcpy(&value, cursor->next, bytes);
	cursor->next += bytes;
	return value;
}

static int64_t read_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	uint64_t byte;
	int shift = 0;

	do {
		byte = read_fixed(cursor, 1);
		value |= (byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 63);
	return (int64_t)(is_signed && byte & 0x40 ? value | ~UINT64_C(0) << shift : value);
}

static int64_t read_unsigned(struct cursor *cursor)
{
	return read_leb128(cursor, false);
}

static int64_t read_signed(struct cursor *cursor)
{
	return read_leb128(cursor, true);
}

/* Only the number, whatever it is relative to. */
static uint64_t read_encoded(struct cursor *cursor, uint64_t encoding)
{
	static const uint8_t sizes[] = {8, 0, 2, 4, 8, 0, 0, 0};
	size_t size = sizes[encoding % sizeof(sizes)];

	return size ? read_fixed(cursor, size) : (uint64_t)read_unsigned(cursor);
}

static struct cursor read_block(struct cursor *cursor, int64_t size)
{
	const uint8_t *start = cursor->next;

	cursor->next = size >= 0 && size <= cursor->end - start ? start + size : cursor->end;
	return (struct cursor){start, cursor->next};
}

static bool holds(const struct unwind_tables *tables, const uint8_t *start, size_t bytes)
{
	return (uintptr_t)start >= tables->low && (uintptr_t)start <= tables->high &&
	       bytes <= tables->high - (uintptr_t)start;
}

/* An entry of .eh_frame, after its length. It is empty if it cannot be read. */
static struct cursor entry_at(const struct unwind_tables *tables, const uint8_t *start)
{
	uint32_t length = UINT32_MAX;

	if (holds(tables, start, sizeof(length)))
		memcpy(&length, start, sizeof(length));
	start += sizeof(length);
	return (struct cursor){
		start, start + (length != UINT32_MAX && holds(tables, start, length) ? length : 0)};
}

/* The last description that starts at the address or before. */
static const uint8_t *find_description(const uint8_t *header, uintptr_t address, uintptr_t *start)
{
	if (header[0] != 1 || (header[1] & ENCODING_FORMAT) != ENCODING_SDATA4 ||
	    header[2] != ENCODING_UDATA4 || header[3] != ENCODING_TABLE)
		return NULL;

	const struct {
		int32_t code;
		int32_t description;
	} *table = (const void *)(header + 12);
	uint32_t low = 0;

	for (uint32_t high = *(const uint32_t *)(const void *)(header + 8); low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (table[middle].code <= (intptr_t)(address - (uintptr_t)header))
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	*start = (uintptr_t)header + (uintptr_t)(intptr_t)table[low - 1].code;
	return header + table[low - 1].description;
}

/* What the descriptions of many functions share: DWARF's CIE. */
struct common {
	int64_t code_unit;
	int64_t data_unit;
	int64_t return_column;
	uint64_t address_encoding;
	bool has_augmentation;
	struct cursor instructions;
};

static bool read_common(struct cursor cursor, struct common *common)
{
	uint64_t id = read_fixed(&cursor, 4);
	uint64_t version = read_fixed(&cursor, 1);
	struct cursor letters = cursor;

	while (read_fixed(&cursor, 1))
		;
	common->code_unit = read_unsigned(&cursor);
	common->data_unit = read_signed(&cursor);
	common->return_column =
		version == 1 ? (int64_t)read_fixed(&cursor, 1) : read_unsigned(&cursor);

	struct cursor data = {cursor.end, cursor.end};

	for (uint64_t letter; (letter = read_fixed(&letters, 1));) {
		if (letter == 'z') {
			common->has_augmentation = true;
			data = read_block(&cursor, read_unsigned(&cursor));
		} else if (letter == 'R') {
			common->address_encoding = read_fixed(&data, 1);
		} else if (letter == 'P') {
			read_encoded(&data, read_fixed(&data, 1));
		} else if (letter == 'L') {
			read_fixed(&data, 1);
		} else if (letter != 'B' && letter != 'G') {
			return false; /* such as the frame of a signal */
		}
	}
	common->instructions = cursor;
	return !id && (version == 1 || version == 3);
}

enum place {
	PLACE_UNCHANGED,
	PLACE_AT_BASE,
	PLACE_AT_FP,
	PLACE_UNDEFINED,
	PLACE_OTHER,
};

struct column {
	enum place place;
	int64_t offset;
};

struct row {
	enum frame_base base;
	int64_t base_offset;
	struct column fp;
	struct column return_address;
};

struct machine {
	const struct common *common;
	uintptr_t address;
	struct row row;
	struct row first_row;
	struct row remembered[MAX_REMEMBERED];
	int remembered_count;
};

static void set_column(struct machine *machine, int64_t number, enum place place, int64_t offset)
{
	if (number == COLUMN_FP)
		machine->row.fp = (struct column){place, offset};
	else if (number == machine->common->return_column)
		machine->row.return_address = (struct column){place, offset};
}

static void restore_column(struct machine *machine, int64_t number)
{
	const struct row *first = &machine->first_row;
	struct column column = number == COLUMN_FP ? first->fp : first->return_address;

	set_column(machine, number, column.place, column.offset);
}

static enum frame_base base_in(int64_t column)
{
	return column == COLUMN_SP ? BASE_SP : column == COLUMN_FP ? BASE_FP : BASE_UNKNOWN;
}

/* Whether the expression is the frame pointer plus an offset, or with `is_loaded` the word there.
 * GCC writes these for a function that aligns its stack. */
static bool read_fp_expression(struct cursor *cursor, bool is_loaded, int64_t *offset)
{
	struct cursor block = read_block(cursor, read_unsigned(cursor));
	bool is_fp = read_fixed(&block, 1) == OP_BREG + COLUMN_FP;

	*offset = read_signed(&block);
	return is_fp && (!is_loaded || read_fixed(&block, 1) == OP_DEREF) &&
	       block.next == block.end;
}

/* The instructions whose first operand is a column. Returns false for any other. */
static bool change_column(struct machine *machine, uint64_t instruction, struct cursor *cursor)
{
	int64_t number = read_unsigned(cursor);
	int64_t unit = machine->common->data_unit;
	int64_t offset;

	switch (instruction) {
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		offset = read_leb128(cursor, instruction == CFA_OFFSET_EXTENDED_SF);
		set_column(machine, number, PLACE_AT_BASE, offset * unit);
		return true;
	case CFA_RESTORE_EXTENDED:
		restore_column(machine, number);
		return true;
	case CFA_UNDEFINED:
		set_column(machine, number, PLACE_UNDEFINED, 0);
		return true;
	case CFA_SAME_VALUE:
		set_column(machine, number, PLACE_UNCHANGED, 0);
		return true;
	case CFA_REGISTER:
		set_column(machine, number, PLACE_OTHER, read_unsigned(cursor));
		return true;
	case CFA_EXPRESSION:
		if (read_fp_expression(cursor, false, &offset))
			set_column(machine, number, PLACE_AT_FP, offset);
		else
			set_column(machine, number, PLACE_OTHER, 0);
		return true;
	default:
		return false;
	}
}

/* Returns false for an instruction that we do not know. */
static bool execute(struct machine *machine, struct cursor *cursor)
{
	const struct common *common = machine->common;
	struct row *row = &machine->row;
	uint64_t byte = read_fixed(cursor, 1);
	int64_t operand = (int64_t)(byte & CFA_OPERAND);

	switch (byte > CFA_OPERAND ? byte & ~(uint64_t)CFA_OPERAND : byte) {
	case CFA_ADVANCE_LOC1:
	case CFA_ADVANCE_LOC2:
	case CFA_ADVANCE_LOC4:
		operand = (int64_t)read_fixed(cursor, (size_t)1 << (byte - CFA_ADVANCE_LOC1));
		__attribute__((fallthrough));
	case CFA_ADVANCE_LOC:
		machine->address += (uintptr_t)(operand * common->code_unit);
		return true;
	case CFA_OFFSET:
		set_column(machine, operand, PLACE_AT_BASE,
			   read_unsigned(cursor) * common->data_unit);
		return true;
	case CFA_RESTORE:
		restore_column(machine, operand);
		return true;
	case CFA_REMEMBER_STATE:
		if (machine->remembered_count == MAX_REMEMBERED)
			return false;
		machine->remembered[machine->remembered_count++] = *row;
		return true;
	case CFA_RESTORE_STATE:
		if (!machine->remembered_count)
			return false;
		*row = machine->remembered[--machine->remembered_count];
		return true;
	case CFA_DEF_CFA:
		row->base = base_in(read_unsigned(cursor));
		__attribute__((fallthrough));
	case CFA_DEF_CFA_OFFSET:
		row->base_offset = read_unsigned(cursor);
		return true;
	case CFA_DEF_CFA_SF:
		row->base = base_in(read_unsigned(cursor));
		__attribute__((fallthrough));
	case CFA_DEF_CFA_OFFSET_SF:
		row->base_offset = read_signed(cursor) * common->data_unit;
		return true;
	case CFA_DEF_CFA_REGISTER:
		row->base = base_in(read_unsigned(cursor));
		return true;
	case CFA_DEF_CFA_EXPRESSION:
		row->base = read_fp_expression(cursor, true, &row->base_offset) ? BASE_AT_FP
										: BASE_UNKNOWN;
		return true;
	case CFA_GNU_ARGS_SIZE:
		read_unsigned(cursor);
		return true;
	case CFA_NOP:
	case CFA_NEGATE_RA_STATE: /* the walk strips every return address of its signature */
		return true;
	default:
		return change_column(machine, byte, cursor);
	}
}

static bool run(struct machine *machine, struct cursor instructions, uintptr_t address)
{
	while (instructions.next < instructions.end && machine->address <= address)
		if (!execute(machine, &instructions))
			return false;
	return true;
}

static struct frame_rule rule_of(const struct row *row)
{
	static const uint16_t fp_places[] = {
		[PLACE_UNCHANGED] = FP_UNCHANGED, [PLACE_AT_BASE] = FP_AT_BASE,
		[PLACE_AT_FP] = FP_AT_FP,	  [PLACE_UNDEFINED] = FP_LOST,
		[PLACE_OTHER] = FP_LOST,
	};
	struct frame_rule rule = {(int32_t)row->base_offset, (int32_t)row->return_address.offset,
				  (int32_t)row->fp.offset, (uint16_t)row->base,
				  fp_places[row->fp.place]};

	if (row->return_address.place == PLACE_UNDEFINED)
		return (struct frame_rule){.base = BASE_NONE};
	if (row->return_address.place != PLACE_AT_BASE || rule.base_offset != row->base_offset ||
	    rule.return_offset != row->return_address.offset || rule.fp_offset != row->fp.offset)
		return (struct frame_rule){.base = BASE_UNKNOWN};
	return rule;
}

struct frame_rule frame_rule_at(struct unwind_tables tables, uintptr_t address)
{
	const struct frame_rule unknown = {.base = BASE_UNKNOWN};
	struct common common = {0};
	struct machine machine = {.common = &common};
	const uint8_t *description =
		tables.header ? find_description(tables.header, address, &machine.address) : NULL;

	if (!description)
		return unknown;

	struct cursor cursor = entry_at(&tables, description);
	const uint8_t *link = cursor.next;
	uint64_t distance = read_fixed(&cursor, 4);

	if (!distance || !read_common(entry_at(&tables, link - distance), &common))
		return unknown;
	read_encoded(&cursor, common.address_encoding);
	if (address - machine.address >= read_encoded(&cursor, common.address_encoding))
		return unknown;
	if (common.has_augmentation)
		read_block(&cursor, read_unsigned(&cursor));
	if (!run(&machine, common.instructions, address))
		return unknown;
	machine.first_row = machine.row;
	return run(&machine, cursor, address) ? rule_of(&machine.row) : unknown;
}
