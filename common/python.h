/* Reads CPython's frames out of memory, with no call into it, no lock and no allocation.
 *
 * The memory may be another process's, and may change meanwhile. So whatever is read is checked,
 * and a function returns false or 0 if it makes no sense.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/python_layouts.h"

#define PYTHON_EVALUATOR "_PyEval_EvalFrameDefault"

enum {
	PYTHON_INSTRUCTION_BYTES = 2,
};

typedef bool memory_reader(uint64_t address, void *to, size_t bytes);

/* The address of one of the interpreter's exported symbols, or 0. */
typedef uint64_t symbol_finder(const char *name, void *context);

struct python {
	memory_reader *read;
	int minor; /* 11 for 3.11; 0 for one before 3.9 */
	bool is_free_threaded;
	uint64_t runtime;
	uint64_t code_type;
	uint32_t at[PYTHON_FIELDS];
};

struct python_frame {
	uint64_t address;
	uint64_t caller; /* the address of its frame; 0 for the outermost */
	uint64_t code;
	uint64_t instruction; /* for python_offset() */
	/* The evaluator was called for this one, and runs those within it in the same C frame. */
	bool is_entry;
};

/* Equal ones are the same function. All but the last two are addresses. */
struct python_code {
	uint64_t name;
	uint64_t file;
	uint64_t line_table;
	uint64_t bytecode;
	int32_t bytecode_bytes;
	int32_t first_line;
};

/* Returns false for a version whose layout is not known; `minor` is then set, if it can be read. */
bool python_open(struct python *python, memory_reader *read, symbol_finder *find, void *context);

/* The pointer at a field of the structure at `address`. */
uint64_t python_pointer(const struct python *python, uint64_t address, enum python_field field);

/* Of a PyThreadState; 0 if it runs no Python code. */
uint64_t python_innermost_frame(const struct python *python, uint64_t thread_state);

bool python_read_frame(const struct python *python, uint64_t address, struct python_frame *frame);
bool python_read_code(const struct python *python, uint64_t address, struct python_code *code);

/* Whether it is one that the interpreter puts in for its own ends, and that tracebacks leave out.
 */
bool python_is_shim(const struct python_code *code);

/* Where in its bytecode a frame is, in bytes. Negative if it is not within it. */
int32_t python_offset(const struct python *python, const struct python_frame *frame,
		      const struct python_code *code);

/* Where a function's line table is, or a copy of it. */
struct python_lines {
	memory_reader *read;
	uint64_t address;
	uint64_t bytes;
};

/* It has no bytes if it cannot be read. */
struct python_lines python_lines_of(const struct python *python, const struct python_code *code);

/* 0 if that instruction has none. */
int python_line(const struct python *python, const struct python_code *code,
		struct python_lines lines, int32_t offset);

/* A string object as UTF-8, cut to `size` bytes with its terminator. */
bool python_read_text(const struct python *python, uint64_t address, char *text, size_t size);
