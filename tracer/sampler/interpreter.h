/* The CPython of a running process: its threads' frames, and the functions that they run. */
#pragma once

#include "common/python.h"
#include "tracer/sampler/live_values.h"

struct known_line {
	int32_t offset;
	struct place place;
};

/* A code object. */
struct function {
	uint64_t address;
	struct python_code code;
	char *name; /* NULL for one that stacks leave out */
	char *file;
	/* A copy, since the last samples before a crash are read when the process has gone. */
	uint8_t *line_table;
	uint64_t line_table_bytes;
	VECTOR(struct known_line) lines;

	/* Its frame when it was last seen, and where the caller was. */
	int64_t seen_ns;
	struct python_frame frame;
	uint64_t caller_code;
	uint64_t caller_bytecode;
	int32_t caller_offset;
};

struct call {
	struct function *function;
	int32_t offset;
	struct python_frame frame; /* only in a list */
};

/* Innermost first. Good until the next interpreter_read(). */
typedef VECTOR(struct call) call_list;

struct interpreter;

/* That of a process which has CPython in `object`. NULL, with a note, if it cannot be read. It
 * chooses the process for remote_read(). */
struct interpreter *interpreter_of(const struct space *space, const struct object *object);

/* For a process that has ended, or become another program. */
void interpreter_forget(pid_t pid);

/* What a thread runs now. `tid` is as the process knows it. `calls` is always the same list, and is
 * left as it is if it was read later than `after_ns`. Returns false if the frames could not be read
 * to the end; it then has none. */
bool interpreter_read(struct interpreter *interpreter, pid_t tid, int64_t after_ns,
		      call_list *calls);

/* For a read that should have found frames. Says so, if many have failed and none succeeded. */
void interpreter_count_failure(struct interpreter *interpreter);

/* Where an evaluator with these values was, whether or not the thread is still there. It has no
 * function if they do not tell. `calls` are from the latest interpreter_read(). */
struct call interpreter_call_in(struct interpreter *interpreter, const call_list *calls,
				const struct live_values *live);

/* Whether they ever have. That is up to the compiler which built the interpreter. */
bool interpreter_registers_tell(const struct interpreter *interpreter);

/* NULL if the function was never seen with one, or that is gone. */
struct function *interpreter_last_caller(struct interpreter *interpreter,
					 const struct function *function);

struct place interpreter_place(const struct interpreter *interpreter, struct call call);
