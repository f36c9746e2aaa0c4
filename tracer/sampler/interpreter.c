#include "tracer/sampler/interpreter.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "common/hash.h"
#include "common/ticks.h"
#include "tracer/sampler/naming.h"
#include "tracer/sampler/outlet.h"
#include "tracer/sampler/python_binary.h"
#include "tracer/sampler/remote.h"

enum {
	/* Where glibc on x86-64 has a thread's tid, behind its pthread_t. Python itself keeps no
	 * tid before 3.11, and in some releases a stale one after a fork. */
	PTHREAD_TID = 0x2d0,
	/* These end the walk along a list that changes while it is read. */
	MAX_INTERPRETERS = 256,
	MAX_THREADS = 4096,
	/* Past these, what was learnt is forgotten. */
	MAX_FUNCTIONS = 20 * 1000,
	MAX_NAME_BYTES = 300,
	LOWEST_ADDRESS = 64 * 1024,
	MAX_READS = 4,
	FAILURES_TO_TELL = 50,
};

struct interpreter {
	pid_t pid;
	const struct object *object;
	uint64_t bias;
	bool is_readable;
	bool registers_tell;
	int64_t read_ns;
	struct python python;
	struct map thread_states;	     /* by tid */
	VECTOR(struct function *) functions; /* by the address of the bytecode; no two overlap */
	VECTOR(struct function *) replaced;  /* which a list of calls may still have */
	int64_t failures;		     /* negative once a stack has been read */
};

static VECTOR(struct interpreter *) interpreters;
/* Whose frames were read last, if that worked. */
static const struct interpreter *read_interpreter;
static pid_t read_tid;

static void free_function(struct function *function)
{
	free(function->name);
	free(function->file);
	free(function->line_table);
	free(function->lines.items);
	free(function);
}

static void free_functions(struct interpreter *interpreter, bool all)
{
	while (interpreter->replaced.count)
		free_function(interpreter->replaced.items[--interpreter->replaced.count]);
	while (all && interpreter->functions.count)
		free_function(interpreter->functions.items[--interpreter->functions.count]);
}

void interpreter_forget(pid_t pid)
{
	for (size_t index = interpreters.count; index-- > 0;) {
		struct interpreter *interpreter = interpreters.items[index];

		if (interpreter->pid != pid)
			continue;
		read_interpreter = NULL;
		free_functions(interpreter, true);
		free(interpreter->functions.items);
		free(interpreter->replaced.items);
		map_clear(&interpreter->thread_states);
		free(interpreter);
		interpreters.items[index] = interpreters.items[--interpreters.count];
	}
}

static void tell_why_not(const struct interpreter *interpreter)
{
	static const struct object *told_of;
	const struct python *python = &interpreter->python;
	bool is_known = python_layout(python->minor);
	AUTO_FREE char *why = is_known ? copy_text("it is not laid out as its version usually is")
				       : format_text("`trace` reads CPython 3.%d to 3.%d",
						     PYTHON_OLDEST, PYTHON_NEWEST);

	if (told_of != interpreter->object)
		outlet_note(SEVERITY_INFO, "no-python-frames", RECORD_NULL,
			    "stacks have no Python frames of %s: %s", interpreter->object->path,
			    why);
	told_of = interpreter->object;
}

static uint64_t find_symbol(const char *name, void *context)
{
	const struct interpreter *interpreter = context;
	uint64_t address = python_symbol(interpreter->object, name);

	return address ? interpreter->bias + address : 0;
}

static uint64_t bias_of(const struct space *space, const struct object *object)
{
	vector_for_each(mapping, &space->mappings) {
		/* Its ends may lie outside the file's segment. */
		uint64_t middle = mapping->start + (mapping->end - mapping->start) / 2;

		if (mapping->object == object)
			return middle - space_find(space, middle).address;
	}
	return 0;
}

struct interpreter *interpreter_of(const struct space *space, const struct object *object)
{
	struct interpreter fresh = {
		.pid = space->pid, .object = object, .bias = bias_of(space, object)};

	remote_begin(space->pid);
	vector_for_each(known, &interpreters)
		if ((*known)->pid == fresh.pid && (*known)->object == object &&
		    (*known)->bias == fresh.bias)
			return (*known)->is_readable ? *known : NULL;

	/* The process may have ended since the sample, or be hidden, of which blocked.c tells. */
	if (!remote_read(find_symbol(PYTHON_EVALUATOR, &fresh), &(char){0}, 1))
		return NULL;
	fresh.is_readable = python_open(&fresh.python, remote_read, find_symbol, &fresh);
	if (!fresh.is_readable)
		tell_why_not(&fresh);

	struct interpreter *interpreter = allocate(1, sizeof(*interpreter));

	*interpreter = fresh;
	*vector_push(&interpreters) = interpreter;
	return fresh.is_readable ? interpreter : NULL;
}

static bool is_state_of(const struct python *python, uint64_t state, pid_t tid)
{
	uint64_t thread = python_pointer(python, state, THREAD_ID);
	pid_t found;

	return thread && remote_read(thread + PTHREAD_TID, &found, sizeof(found)) && found == tid;
}

/* A thread may have several states, of which one at most has frames. */
static uint64_t search_state(const struct python *python, pid_t tid)
{
	uint64_t owner = python_pointer(python, python->runtime, RUNTIME_INTERPRETERS);

	for (int owners = 0; owner && owners < MAX_INTERPRETERS; owners++) {
		uint64_t state = python_pointer(python, owner, INTERPRETER_THREADS);

		for (int states = 0; state && states < MAX_THREADS; states++) {
			if (is_state_of(python, state, tid) &&
			    python_innermost_frame(python, state))
				return state;
			state = python_pointer(python, state, THREAD_NEXT);
		}
		owner = python_pointer(python, owner, INTERPRETER_NEXT);
	}
	return 0;
}

static uint64_t state_of(struct interpreter *interpreter, pid_t tid)
{
	const struct python *python = &interpreter->python;

	if (interpreter->thread_states.count > MAX_THREADS)
		map_clear(&interpreter->thread_states);

	int64_t *state = map_at(&interpreter->thread_states, &tid, sizeof(tid));

	if (!is_state_of(python, (uint64_t)*state, tid) ||
	    !python_innermost_frame(python, (uint64_t)*state))
		*state = (int64_t)search_state(python, tid);
	return (uint64_t)*state;
}

static uint64_t end_of(const struct python_code *code)
{
	return code->bytecode + (uint64_t)code->bytecode_bytes;
}

/* The index of the first function whose bytecode ends after an address. */
static size_t first_after(const struct interpreter *interpreter, uint64_t address)
{
	size_t low = 0;

	for (size_t high = interpreter->functions.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (end_of(&interpreter->functions.items[middle]->code) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct function *known_around(const struct interpreter *interpreter, uint64_t address)
{
	size_t index = first_after(interpreter, address);
	struct function *next =
		index < interpreter->functions.count ? interpreter->functions.items[index] : NULL;

	return next && next->code.bytecode <= address ? next : NULL;
}

/* In place of those whose memory it has taken. */
static void add_function(struct interpreter *interpreter, struct function *function)
{
	vector_reserve(&interpreter->functions, interpreter->functions.count + 1);

	struct function **first =
		interpreter->functions.items + first_after(interpreter, function->code.bytecode);
	struct function **end = interpreter->functions.items + interpreter->functions.count;
	struct function **past = first;

	while (past < end && (*past)->code.bytecode < end_of(&function->code))
		*vector_push(&interpreter->replaced) = *past++;
	memmove(first + 1, past, (size_t)(end - past) * sizeof(struct function *));
	*first = function;
	interpreter->functions.count += 1 - (size_t)(past - first);
}

static struct function *read_function(struct interpreter *interpreter, uint64_t address)
{
	const struct python *python = &interpreter->python;
	struct python_code code;
	char name[MAX_NAME_BYTES];
	char file[PATH_MAX];

	if (!python_read_code(python, address, &code) || !code.bytecode_bytes)
		return NULL;

	struct function *function = known_around(interpreter, code.bytecode);

	if (function && function->address == address &&
	    memcmp(&function->code, &code, sizeof(code)) == 0)
		return function;
	if (!python_read_text(python, code.name, name, sizeof(name)) ||
	    !python_read_text(python, code.file, file, sizeof(file)))
		return NULL;

	struct python_lines lines = python_lines_of(python, &code);
	uint8_t *line_table = allocate(lines.bytes, 1);

	if (!remote_read(lines.address, line_table, lines.bytes)) {
		free(line_table);
		return NULL;
	}
	function = allocate(1, sizeof(*function));
	*function = (struct function){.address = address,
				      .code = code,
				      .name = python_is_shim(&code) ? NULL : copy_text(name),
				      .file = copy_text(file),
				      .line_table = line_table,
				      .line_table_bytes = lines.bytes};
	add_function(interpreter, function);
	return function;
}

/* A frame that has not moved keeps its code alive, so most code objects need not be read again. */
static struct function *function_of(struct interpreter *interpreter,
				    const struct python_frame *frame)
{
	struct function *known = known_around(interpreter, frame->instruction);

	if (known && known->frame.address == frame->address && known->address == frame->code &&
	    known->frame.instruction == frame->instruction && known->frame.caller == frame->caller)
		return known;
	return read_function(interpreter, frame->code);
}

static bool read_calls(struct interpreter *interpreter, uint64_t address, call_list *calls)
{
	const struct python *python = &interpreter->python;
	struct python_frame frame = {0};

	for (calls->count = 0; address && calls->count < MAX_CALLERS; address = frame.caller) {
		struct function *function = python_read_frame(python, address, &frame)
						    ? function_of(interpreter, &frame)
						    : NULL;
		int32_t offset = function ? python_offset(python, &frame, &function->code) : -1;

		if (offset < 0)
			return false;
		*vector_push(calls) = (struct call){function, offset, frame};
	}
	return address || frame.is_entry;
}

/* The innermost call moves on all the time, so its place does not count. */
static uint64_t hash_of(const call_list *calls)
{
	uint64_t hash = 0;

	vector_for_each(call, calls)
		hash = hash_word(hash_word(hash, call->frame.code + call->frame.is_entry),
				 call == calls->items ? 0 : (uint64_t)call->offset);
	return hash ?: 1;
}

/* Of a recursion, the outermost call is remembered. */
static void remember(struct interpreter *interpreter, const call_list *calls)
{
	vector_for_each(call, calls) {
		bool has_caller = call + 1 < calls->items + calls->count;

		/* A generator is made in one place, and may run in another. */
		if (call == calls->items && call->offset == 0)
			continue;
		call->function->seen_ns = interpreter->read_ns;
		call->function->frame = call->frame;
		call->function->caller_code = has_caller ? call[1].function->address : 0;
		call->function->caller_bytecode = has_caller ? call[1].function->code.bytecode : 0;
		call->function->caller_offset = has_caller ? call[1].offset : 0;
	}
	interpreter->failures = -1;
}

bool interpreter_read(struct interpreter *interpreter, pid_t tid, int64_t after_ns,
		      call_list *calls)
{
	if (read_interpreter == interpreter && read_tid == tid && interpreter->read_ns > after_ns)
		return true;
	read_interpreter = NULL;

	uint64_t state = state_of(interpreter, tid);
	uint64_t before = 0;

	free_functions(interpreter, interpreter->functions.count > MAX_FUNCTIONS);
	interpreter->read_ns = host_ns();
	/* A frame that has returned stays in memory, and looks like any other. So two reads in a
	 * row must agree. */
	for (int reads = 0; state && reads < MAX_READS; reads++) {
		uint64_t frame = python_innermost_frame(&interpreter->python, state);
		uint64_t hash = frame && read_calls(interpreter, frame, calls) ? hash_of(calls) : 0;

		if (hash && hash == before) {
			remember(interpreter, calls);
			read_interpreter = interpreter;
			read_tid = tid;
			return true;
		}
		before = hash;
		remote_begin(interpreter->pid);
	}
	calls->count = 0;
	return false;
}

static bool is_gone(const struct interpreter *interpreter)
{
	return !remote_read(interpreter->python.runtime, &(char){0}, 1);
}

void interpreter_count_failure(struct interpreter *interpreter)
{
	if (interpreter->failures >= 0 && !is_gone(interpreter) &&
	    ++interpreter->failures == FAILURES_TO_TELL)
		tell_why_not(interpreter);
}

/* A crash comes before the last samples are read. They get the functions that were known. */
static bool still_exists(struct interpreter *interpreter, const struct function *function)
{
	return function->seen_ns == interpreter->read_ns ||
	       read_function(interpreter, function->address) == function || is_gone(interpreter);
}

/* The evaluator holds the instruction after the one that runs, and at times that one too. */
static struct call call_of(struct function *function, const struct live_values *live)
{
	for (int index = 0; function && index < live->count; index++) {
		uint64_t next = live->values[index];
		uint64_t offset = next - function->code.bytecode;

		if (!live_values_have(live, next + PYTHON_INSTRUCTION_BYTES))
			offset -= PYTHON_INSTRUCTION_BYTES;
		if (offset < (uint64_t)function->code.bytecode_bytes &&
		    offset % PYTHON_INSTRUCTION_BYTES == 0)
			return (struct call){.function = function, .offset = (int32_t)offset};
	}
	return (struct call){0};
}

static struct call call_by_bytecode(struct interpreter *interpreter, const struct live_values *live)
{
	struct function *found = NULL;

	for (int index = 0; index < live->count; index++) {
		struct function *known =
			known_around(interpreter, live->values[index] - PYTHON_INSTRUCTION_BYTES);

		if (!known || known == found || !still_exists(interpreter, known))
			continue;
		if (found)
			return (struct call){0};
		found = known;
	}
	return call_of(found, live);
}

/* The evaluator also holds the frame, which keeps its code until its memory is used again. */
static struct call call_by_frame(struct interpreter *interpreter, const call_list *calls,
				 const struct live_values *live)
{
	struct call call = {0};

	vector_for_each(running, calls)
		if (!call.function && live_values_have(live, running->frame.address))
			call = call_of(running->function, live);
	for (int index = 0; index < MIN(live->count, KEPT_REGISTERS) && !call.function; index++) {
		struct python_frame frame;

		if (live->values[index] % sizeof(uint64_t) == 0 &&
		    live->values[index] > LOWEST_ADDRESS &&
		    python_read_frame(&interpreter->python, live->values[index], &frame))
			call = call_of(read_function(interpreter, frame.code), live);
	}
	return call;
}

/* What no register has must be in the evaluator's frame, where 3.11 also has the bytecode's start.
 * Stale slots are there too, so only a single match counts. */
static struct call call_by_slot(struct interpreter *interpreter, const struct live_values *live)
{
	struct live_values found = {0};
	struct function *function = NULL;

	for (size_t at = 0; at + sizeof(uint64_t) <= live->frame_bytes; at += sizeof(uint64_t)) {
		uint64_t value;

		memcpy(&value, live->frame + at, sizeof(value));

		struct function *known =
			known_around(interpreter, value - PYTHON_INSTRUCTION_BYTES);

		if (!known || live_values_have(&found, value) ||
		    !live_frame_has(live, known->code.bytecode))
			continue;
		if (found.count)
			return (struct call){0};
		found.values[found.count++] = value;
		function = known;
	}
	return call_of(function && still_exists(interpreter, function) ? function : NULL, &found);
}

/* A call that lasts has its instruction somewhere in the evaluator's frame. */
static struct call call_that_lasts(const call_list *calls, const struct live_values *live)
{
	vector_for_each(running, calls) {
		uint64_t instruction = running->function->code.bytecode + (uint64_t)running->offset;

		if (live_values_have(live, running->frame.address) &&
		    live_frame_has(live, instruction + PYTHON_INSTRUCTION_BYTES))
			return *running;
	}
	return (struct call){0};
}

struct call interpreter_call_in(struct interpreter *interpreter, const call_list *calls,
				const struct live_values *live)
{
	/* Before 3.11, functions with the same bytecode share it. */
	bool is_old = interpreter->python.minor < 11;
	struct call call = is_old ? (struct call){0} : call_by_bytecode(interpreter, live);

	call = call.function ? call : call_by_frame(interpreter, calls, live);
	call = call.function || is_old ? call : call_by_slot(interpreter, live);
	interpreter->registers_tell |= call.function != NULL;
	call = call.function ? call : call_that_lasts(calls, live);
	if (call.function && is_old)
		call.function->frame.is_entry = true;
	return call;
}

bool interpreter_registers_tell(const struct interpreter *interpreter)
{
	return interpreter->registers_tell;
}

struct function *interpreter_last_caller(struct interpreter *interpreter,
					 const struct function *function)
{
	struct function *caller = known_around(interpreter, function->caller_bytecode);

	if (!caller || caller->seen_ns < function->seen_ns || !still_exists(interpreter, caller))
		return NULL;
	return caller->address == function->caller_code ? caller : NULL;
}

static bool read_copy(uint64_t address, void *to, size_t bytes)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it was a pointer. */
	memcpy(to, (const void *)(uintptr_t)address, bytes);
	return true;
}

struct place interpreter_place(const struct interpreter *interpreter, struct call call)
{
	struct function *function = call.function;

	vector_for_each(known, &function->lines)
		if (known->offset == call.offset)
			return known->place;

	struct python_lines copy = {read_copy, (uintptr_t)function->line_table,
				    function->line_table_bytes};
	int line = python_line(&interpreter->python, &function->code, copy, call.offset);
	struct place place = naming_place(function->name, function->file, line);

	*vector_push(&function->lines) = (struct known_line){call.offset, place};
	return place;
}
