/* Each frame of the evaluator in a stack stands for a run of Python calls, from an entry inwards.
 *
 * perf copies only the C stack, and Python's frames are on the heap, so they are read some
 * milliseconds after the sample. The thread may have gone on by then. But each frame of the
 * evaluator has its next instruction in a register, and that tells the function and the line at the
 * sample itself.
 */
#include "tracer/sampler/python_frames.h"

#include <string.h>

#include "common/ticks.h"
#include "tracer/sampler/interpreter.h"
#include "tracer/sampler/naming.h"
#include "tracer/sampler/python_binary.h"

/* Where registers never tell, frames that are read this soon after a sample count as its own. */
#define PROMPT_NS (300 * INT64_C(1000))
/* How long a function's callers are assumed to stay the same. */
#define MEMORY_NS (10 * NS_PER_S)

enum {
	MAX_RECALLED_CALLERS = 32,
};

struct merge {
	struct interpreter *interpreter;
	const struct thread_state *sample; /* NULL for a thread that stands still */
	call_list calls;
	size_t next;	  /* the first of them that no evaluator has taken */
	bool are_current; /* the rest are as they were at the moment of the stack */
	bool has_python;
	struct callers *merged;
};

bool python_frames_need_registers(struct place place)
{
	return python_function_at(place) == PYTHON_EVALUATES;
}

static void add_place(struct merge *merge, struct place place)
{
	if (merge->merged->count < MAX_CALLERS)
		merge->merged->places[merge->merged->count++] = place;
	else
		merge->merged->is_whole = false;
}

static void add_call(struct merge *merge, struct call call)
{
	if (call.function->name)
		add_place(merge, interpreter_place(merge->interpreter, call));
	merge->has_python = true;
}

/* The index after the run that has the call at `index`. */
static size_t end_of_run(const call_list *calls, size_t index)
{
	while (index < calls->count && !calls->items[index++].frame.is_entry)
		continue;
	return index;
}

static void add_calls_until(struct merge *merge, size_t end)
{
	for (; merge->next < end; merge->next++)
		add_call(merge, merge->calls.items[merge->next]);
}

/* Adds a call, with the callers that the thread still has in its next run. */
static bool add_if_running(struct merge *merge, struct call call)
{
	size_t end = end_of_run(&merge->calls, merge->next);

	for (size_t index = merge->next; index < end; index++) {
		if (merge->calls.items[index].function != call.function)
			continue;
		add_call(merge, call);
		merge->next = index + 1;
		add_calls_until(merge, end);
		return true;
	}
	return false;
}

/* A function that has returned since gets the callers with which it was last seen. */
static void add_with_callers(struct merge *merge, struct call call)
{
	for (int count = 0; !add_if_running(merge, call); count++) {
		const struct function *function = call.function;

		add_call(merge, call);
		merge->are_current = false;
		call = (struct call){.function =
					     interpreter_last_caller(merge->interpreter, function),
				     .offset = function->caller_offset};
		if (function->frame.is_entry)
			return;
		if (!call.function || host_ns() - function->seen_ns > MEMORY_NS ||
		    count == MAX_RECALLED_CALLERS) {
			add_place(merge, naming_place("[truncated]", NULL, 0));
			return;
		}
	}
	merge->are_current = true;
}

static void add_evaluator(struct merge *merge, const struct callers *native, uint32_t index)
{
	size_t end = end_of_run(&merge->calls, merge->next);
	struct call call = {0};

	if (merge->sample) {
		struct live_values live = live_values_of(merge->sample, native, index);

		call = interpreter_call_in(merge->interpreter, &merge->calls, &live);
	}
	if (call.function)
		add_with_callers(merge, call);
	else if (merge->are_current && end > merge->next)
		add_calls_until(merge, end);
	else
		add_place(merge, native->places[index]);
}

/* The index of the first call of the outermost so many runs, or SIZE_MAX if there are fewer. */
static size_t start_of_last_runs(const call_list *calls, uint32_t runs)
{
	for (size_t index = calls->count; index-- > 0;)
		if (calls->items[index].frame.is_entry && runs-- == 0)
			return index + 1;
	return runs == 0 ? 0 : SIZE_MAX;
}

static void merge_stack(struct merge *merge, const struct callers *native, uint32_t evaluators)
{
	/* A thread that has gone on has kept its outer runs, if any. */
	bool counts_from_root = native->is_whole && merge->calls.count < MAX_CALLERS;

	for (uint32_t index = 0; index < native->count; index++) {
		struct place place = native->places[index];
		enum python_function kind = python_function_at(place);

		if (kind == PYTHON_EVALUATES) {
			size_t start = start_of_last_runs(&merge->calls, evaluators--);

			if (counts_from_root)
				merge->next = start == SIZE_MAX ? merge->calls.count : start;
			add_evaluator(merge, native, index);
		} else if (kind == PYTHON_COLLECTS_GARBAGE) {
			struct place marker = naming_place("[garbage collection]", NULL, 0);
			const struct callers *merged = merge->merged;

			if (!merged->count || memcmp(&merged->places[merged->count - 1], &marker,
						     sizeof(marker)) != 0)
				add_place(merge, marker);
		} else if (kind == NOT_THE_INTERPRETERS) {
			add_place(merge, place);
		}
	}
	/* What the machine code's stack lacks, Python's may still have. */
	if (!native->is_whole && merge->are_current)
		add_calls_until(merge, merge->calls.count);
}

static struct merge *begin_merge(const struct space *space, const struct object *object, pid_t tid,
				 int64_t after_ns)
{
	static struct callers merged;
	static struct merge merge;
	struct interpreter *interpreter = interpreter_of(space, object);

	if (!interpreter)
		return NULL;
	merged.count = 0;
	merge = (struct merge){.interpreter = interpreter, .calls = merge.calls, .merged = &merged};
	merge.are_current = interpreter_read(interpreter, tid, after_ns, &merge.calls);
	return &merge;
}

/* A stack that has got no Python frame keeps the interpreter's. */
static void end_merge(const struct merge *merge, struct callers *callers)
{
	if (!merge->has_python)
		return;
	callers->is_whole = merge->merged->is_whole;
	callers->count = merge->merged->count;
	memcpy(callers->places, merge->merged->places, callers->count * sizeof(struct place));
}

static const struct object *python_in_space(const struct space *space)
{
	vector_for_each(mapping, &space->mappings)
		if (python_is_in(mapping->object))
			return mapping->object;
	return NULL;
}

bool python_frames_add_to_sample(const struct space *space, pid_t tid,
				 const struct thread_state *sample, int64_t sample_ns,
				 struct callers *callers)
{
	const struct object *object = callers->is_whole ? NULL : python_in_space(space);
	uint32_t evaluators = 0;

	for (uint32_t index = 0; index < callers->count; index++) {
		if (python_function_at(callers->places[index]) == PYTHON_EVALUATES) {
			object = callers->places[index].object;
			evaluators++;
		}
	}

	struct merge *merge =
		object ? begin_merge(space, object, tid, sample ? sample_ns : INT64_MAX) : NULL;

	if (!merge)
		return false;
	if (evaluators && !merge->are_current)
		interpreter_count_failure(merge->interpreter);
	if (sample &&
	    (interpreter_registers_tell(merge->interpreter) || host_ns() - sample_ns > PROMPT_NS))
		merge->are_current = false;
	merge->merged->is_whole = callers->is_whole;
	merge->sample = sample;
	merge_stack(merge, callers, evaluators);
	end_merge(merge, callers);
	return evaluators && !interpreter_registers_tell(merge->interpreter);
}

void python_frames_add_to_sleep(const struct space *space, pid_t tid, struct callers *callers)
{
	python_frames_add_to_sample(space, tid, NULL, 0, callers);
}

bool python_frames_alone(const struct space *space, pid_t tid, struct callers *callers)
{
	const struct object *object = python_in_space(space);
	struct merge *merge = object ? begin_merge(space, object, tid, INT64_MAX) : NULL;

	if (!merge || !merge->are_current)
		return false;
	merge->merged->is_whole = merge->calls.count < MAX_CALLERS;
	add_calls_until(merge, merge->calls.count);
	end_merge(merge, callers);
	return true;
}
