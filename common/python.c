#include "common/python.h"

#include <string.h>
#include <sys/param.h>

enum {
	/* From 3.12, a frame with this owner or a later one only marks a call of the evaluator. */
	FIRST_MARKING_OWNER = 3,
	/* From 3.14, a frame's pointer to its code has flags in these bits. */
	REFERENCE_FLAGS = 3,
	MAX_OBJECT_ITEMS = 64 * 1024 * 1024,
};

/* Little-endian, of up to 8 bytes; 0 if it cannot be read. */
static uint64_t number_at(const struct python *python, uint64_t address, size_t bytes)
{
	uint64_t number = 0;

	return python->read(address, &number, bytes) ? number : 0;
}

static uint64_t field_of(const struct python *python, uint64_t address, enum python_field field,
			 size_t bytes)
{
	return address ? number_at(python, address + python->at[field], bytes) : 0;
}

uint64_t python_pointer(const struct python *python, uint64_t address, enum python_field field)
{
	return field_of(python, address, field, sizeof(uint64_t));
}

static int minor_version(const struct python *python, symbol_finder *find, void *context)
{
	uint64_t version = find("Py_Version", context);

	if (version)
		return (int)number_at(python, version + 2, 1);
	/* That came with 3.11, and these with the two versions before. */
	return find("PyIter_Send", context) ? 10 : find("PyFrame_GetBack", context) ? 9 : 0;
}

bool python_open(struct python *python, memory_reader *read, symbol_finder *find, void *context)
{
	*python = (struct python){.read = read,
				  .runtime = find("_PyRuntime", context),
				  .code_type = find("PyCode_Type", context)};
	python->minor = minor_version(python, find, context);

	const uint32_t *layout = python_layout(python->minor);

	if (!layout || !python->runtime || !python->code_type)
		return false;
	memcpy(python->at, layout, sizeof(python->at));
	if (python->minor < PYTHON_FIRST_WITH_TABLE)
		return true;
	if (memcmp(&(uint64_t){number_at(python, python->runtime, 8)}, PYTHON_COOKIE, 8) != 0)
		return false;
	python->is_free_threaded = number_at(python, python->runtime + PYTHON_IS_FREE_THREADED, 8);
	for (int field = 0; field < PYTHON_FIELDS; field++)
		if (layout[field])
			python->at[field] =
				(uint32_t)number_at(python, python->runtime + layout[field], 8);
	return true;
}

static bool is_marker(const struct python *python, uint64_t frame)
{
	return python->minor >= 12 &&
	       field_of(python, frame, FRAME_OWNER, 1) >= FIRST_MARKING_OWNER;
}

/* A thread's first marker may have another before it. */
static uint64_t skip_markers(const struct python *python, uint64_t frame)
{
	for (int count = 0; count < 8 && is_marker(python, frame); count++)
		frame = python_pointer(python, frame, FRAME_CALLER);
	return frame;
}

uint64_t python_innermost_frame(const struct python *python, uint64_t thread_state)
{
	uint64_t frame = python_pointer(python, thread_state, THREAD_FRAME);

	if (python->minor == 11 || python->minor == 12)
		frame = python_pointer(python, frame, C_FRAME_FRAME);
	return skip_markers(python, frame);
}

bool python_read_frame(const struct python *python, uint64_t address, struct python_frame *frame)
{
	uint64_t caller = python_pointer(python, address, FRAME_CALLER);

	*frame = (struct python_frame){
		.address = address,
		.caller = skip_markers(python, caller),
		.code = python_pointer(python, address, FRAME_CODE) & ~(uint64_t)REFERENCE_FLAGS,
		.instruction =
			field_of(python, address, FRAME_INSTRUCTION, python->minor < 11 ? 4 : 8),
	};
	frame->is_entry = python->minor == 11 ? field_of(python, address, FRAME_IS_ENTRY, 1)
					      : python->minor < 11 || frame->caller != caller;
	return frame->code;
}

bool python_read_code(const struct python *python, uint64_t address, struct python_code *code)
{
	bool is_inline = python->minor >= 11;
	uint64_t holder = is_inline ? address : python_pointer(python, address, CODE_BYTECODE);
	uint64_t items = field_of(python, holder, OBJECT_ITEMS, 8);

	*code = (struct python_code){
		.name = python_pointer(python, address, CODE_NAME),
		.file = python_pointer(python, address, CODE_FILE),
		.line_table = python_pointer(python, address, CODE_LINE_TABLE),
		.bytecode = holder + python->at[is_inline ? CODE_BYTECODE : BYTES_DATA],
		.bytecode_bytes = (int32_t)(items * (is_inline ? PYTHON_INSTRUCTION_BYTES : 1)),
		.first_line = (int32_t)field_of(python, address, CODE_FIRST_LINE, 4),
	};
	return python_pointer(python, address, OBJECT_TYPE) == python->code_type &&
	       items < MAX_OBJECT_ITEMS && code->name && code->file && code->line_table;
}

bool python_is_shim(const struct python_code *code)
{
	return code->name == code->file;
}

/* Without the GIL, each thread but the first runs its own copy of the bytecode. */
static uint64_t bytecode_of(const struct python *python, const struct python_frame *frame,
			    const struct python_code *code)
{
	uint64_t copy =
		python->at[FRAME_COPY] ? field_of(python, frame->address, FRAME_COPY, 4) : 0;

	/* Their list begins with its length. */
	return copy ? number_at(python,
				python_pointer(python, frame->code, CODE_COPIES) + 8 * (1 + copy),
				8)
		    : code->bytecode;
}

int32_t python_offset(const struct python *python, const struct python_frame *frame,
		      const struct python_code *code)
{
	int64_t offset = (int64_t)(frame->instruction - bytecode_of(python, frame, code));

	if (python->minor < 11)
		offset = (int64_t)(int32_t)frame->instruction *
			 (python->minor == 10 ? PYTHON_INSTRUCTION_BYTES : 1);
	/* One that has not begun is just before its start. */
	if (offset < -PYTHON_INSTRUCTION_BYTES || offset >= MAX(code->bytecode_bytes, 1))
		return -1;
	return (int32_t)MAX(offset, 0);
}

struct line_table {
	memory_reader *read;
	uint64_t next; /* the address of what is not yet in the buffer */
	uint64_t end;
	size_t taken;
	size_t count;
	uint8_t buffer[128];
};

/* -1 at the end. */
static int next_byte(struct line_table *table)
{
	if (table->taken == table->count) {
		size_t count = MIN(table->end - table->next, sizeof(table->buffer));

		if (!count || !table->read(table->next, table->buffer, count))
			return -1;
		table->next += count;
		table->count = count;
		table->taken = 0;
	}
	return table->buffer[table->taken++];
}

/* 3.9: pairs of steps, in the bytecode and then in the lines. */
static int line_by_steps(struct line_table *table, int line, int32_t offset)
{
	for (int bytes; (bytes = next_byte(table)) >= 0 && (offset -= bytes) >= 0;)
		line += (int8_t)next_byte(table);
	return line;
}

/* 3.10: pairs of a stretch's length and the step to its line. */
static int line_by_stretches(struct line_table *table, int line, int32_t offset)
{
	for (int bytes; (bytes = next_byte(table)) >= 0;) {
		/* NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a signed number. */
		int step = (int8_t)next_byte(table);

		line += step == INT8_MIN ? 0 : step;
		if ((offset -= bytes) < 0)
			return step == INT8_MIN ? 0 : line;
	}
	return 0;
}

/* Six bits a byte, the lowest first, and the sign in the lowest of all. */
static int next_signed(struct line_table *table)
{
	uint32_t value = 0;

	for (int shift = 0, byte = 64; byte >= 64 && shift < 30; shift += 6) {
		byte = next_byte(table);
		value |= (uint32_t)(byte & 63) << shift;
	}
	return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

/* From 3.11, as in CPython's InternalDocs/code_objects.md. Only an entry's first byte has its
 * highest bit set, so the columns can be passed over unread. */
static int line_by_locations(struct line_table *table, int line, int32_t offset)
{
	enum {
		ON_SAME_LINE = 10,
		WITHOUT_COLUMNS = 13,
		NOWHERE = 15
	};

	for (int byte; (byte = next_byte(table)) >= 0;) {
		int form = byte >> 3 & 15;

		if (byte < 128)
			continue;
		if (form >= ON_SAME_LINE && form != NOWHERE)
			line = (int)((int64_t)line + (form < WITHOUT_COLUMNS ? form - ON_SAME_LINE
									     : next_signed(table)));
		if ((offset -= PYTHON_INSTRUCTION_BYTES * ((byte & 7) + 1)) < 0)
			return form == NOWHERE ? 0 : line;
	}
	return 0;
}

struct python_lines python_lines_of(const struct python *python, const struct python_code *code)
{
	uint64_t bytes = field_of(python, code->line_table, OBJECT_ITEMS, 8);

	return (struct python_lines){python->read, code->line_table + python->at[BYTES_DATA],
				     bytes < MAX_OBJECT_ITEMS ? bytes : 0};
}

int python_line(const struct python *python, const struct python_code *code,
		struct python_lines lines, int32_t offset)
{
	struct line_table table = {
		.read = lines.read, .next = lines.address, .end = lines.address + lines.bytes};

	if (python->minor < 10)
		return line_by_steps(&table, code->first_line, offset);
	if (python->minor == 10)
		return line_by_stretches(&table, code->first_line, offset);
	return line_by_locations(&table, code->first_line, offset);
}

/* Returns how many bytes it took, of at most 4. */
static size_t put_utf8(uint32_t character, char *to)
{
	bool is_surrogate = character >= 0xd800 && character < 0xe000;

	character = is_surrogate || !character || character > 0x10ffff ? '?' : character;

	size_t more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	to[0] = (char)((more ? 0xff80 >> more : 0) | character >> 6 * more);
	for (size_t index = 1; index <= more; index++)
		to[index] = (char)(0x80 | (character >> 6 * (more - index) & 63));
	return more + 1;
}

bool python_read_text(const struct python *python, uint64_t address, char *text, size_t size)
{
	enum {
		COMPACT = 8,
		ASCII = 16
	};
	/* The bits for interning come first. */
	uint64_t state = field_of(python, address, TEXT_STATE, 4) >>
			 (python->is_free_threaded && python->minor >= 14 ? 8 : 2);
	uint64_t width = state & 7;
	uint64_t length = field_of(python, address, TEXT_LENGTH, 8);
	uint64_t data = address + python->at[TEXT_ASCII_DATA];
	size_t used = 0;

	if (!(state & COMPACT) || (width != 1 && width != 2 && width != 4) ||
	    length >= MAX_OBJECT_ITEMS)
		return false;
	if (state & ASCII) {
		used = MIN(length, size - 1);
		text[used] = '\0';
		return python->read(data, text, used) && strlen(text) == used;
	}
	/* The fields for a copy in UTF-8, and before 3.12 for one in wchar_t. */
	data += python->minor < 12 ? 24 : 16;
	for (uint64_t index = 0; index < length && used + 4 < size; index++)
		used += put_utf8((uint32_t)number_at(python, data + index * width, width),
				 text + used);
	text[used] = '\0';
	return true;
}
