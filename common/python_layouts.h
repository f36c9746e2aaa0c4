/* Where each version of CPython keeps what a stack needs, on a 64-bit machine.
 * They are offsetof() in its headers; tests/stacks/test_python.py checks a version. */
#pragma once

#include <stdint.h>

#define PYTHON_COOKIE "xdebugpy"

enum {
	PYTHON_OLDEST = 9,
	PYTHON_NEWEST = 15,
	/* From this one on, _PyRuntime starts with the cookie and a table of offsets. */
	PYTHON_FIRST_WITH_TABLE = 13,
	PYTHON_IS_FREE_THREADED = 16, /* in that table */
};

enum python_field {
	RUNTIME_INTERPRETERS,
	INTERPRETER_NEXT,
	INTERPRETER_THREADS,
	THREAD_NEXT,
	THREAD_ID, /* its pthread_t */
	THREAD_FRAME,
	C_FRAME_FRAME, /* in 3.11 and 3.12, THREAD_FRAME leads to a structure that has this */
	FRAME_CALLER,
	FRAME_CODE,
	FRAME_INSTRUCTION,
	FRAME_IS_ENTRY, /* 3.11 */
	FRAME_OWNER,	/* from 3.12 */
	FRAME_COPY,	/* from 3.14 without the GIL: an index into CODE_COPIES */
	CODE_NAME,	/* with its class, from 3.11 */
	CODE_FILE,
	CODE_LINE_TABLE,
	CODE_FIRST_LINE,
	CODE_BYTECODE, /* before 3.11, a pointer to a bytes object */
	CODE_COPIES,
	OBJECT_TYPE,
	OBJECT_ITEMS,
	BYTES_DATA,
	TEXT_LENGTH,
	TEXT_STATE,
	TEXT_ASCII_DATA,
	PYTHON_FIELDS,
};

/* By field, its offset; or for a version with a table, where the table has it. NULL for a version
 * that is not known. */
const uint32_t *python_layout(int minor);
