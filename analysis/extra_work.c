#include "analysis/extra_work.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/activity.h"
#include "base/short_name.h"
#include "common/choice.h"

enum {
	MAX_DEPTH = 1024,
};

struct comparison {
	const struct model *model;
	const struct waits *waits;
	struct span within;
	int64_t *by_name;
	struct map by_stack;
};

/* Adds a rank's time outside waits, by the name of the innermost range or else of the call. */
static void add_events(struct comparison *comparison, uint32_t rank, int sign)
{
	const struct model *model = comparison->model;
	struct activity_reader reader = {.model = model,
					 .thread = model->ranks.items[rank].main_thread};
	struct span span =
		span_common(model->threads.items[reader.thread].active, comparison->within);
	struct activity now;

	span_set_for_each(recorded, &model->ranks.items[rank].recorded, span) {
		for (struct span rest = span_common(*recorded, span);
		     activity_next(&reader, &rest, &now);) {
			bool is_mpi = model_is_mpi(model, now.call);
			uint32_t event = is_mpi || !now.range ? now.call : now.range;
			int64_t ns = span_ns(now.span);

			if (is_mpi)
				ns -= waits_within_ns(comparison->waits, reader.thread, now.span);
			comparison->by_name[model->events[event].name] += sign * ns;
		}
	}
	activity_reader_free(&reader);
}

/* Adds a rank's samples by stack. Those within MPI are mostly its spinning, and no work. */
static void add_samples(struct comparison *comparison, uint32_t rank, int sign)
{
	const struct model *model = comparison->model;
	struct activity_reader reader = {.model = model,
					 .thread = model->ranks.items[rank].main_thread};
	const struct thread *thread = &model->threads.items[reader.thread];
	struct span span = span_common(thread->active, comparison->within);
	AUTO_FINALIZE sqlite3_stmt *sample = database_prepare(
		model->db,
		"SELECT time, stack_id, period_ns FROM samples WHERE process_id = %lld AND tid = %lld "
		"AND time BETWEEN %lld AND %lld ORDER BY time",
		(long long)thread->process_id, (long long)thread->tid, (long long)span.start,
		(long long)span.end);

	while (database_step(sample) > 0) {
		int64_t time = sqlite3_column_int64(sample, 0);
		int64_t stack = sqlite3_column_int64(sample, 1);
		struct activity now;

		if (activity_next(&reader, &(struct span){time, time + 1}, &now) &&
		    !model_is_mpi(model, now.call))
			*map_at(&comparison->by_stack, &stack, sizeof(stack)) +=
				sign * sqlite3_column_int64(sample, 2);
	}
	activity_reader_free(&reader);
}

enum {
	FRAME_CALLER,
	FRAME_FUNCTION,
	FRAME_OBJECT,
	FRAME_FILE,
	FRAME_LINE,
};

/* Whether the frame has a name, and lies outside the libraries that every program has. */
static bool is_programs_own(sqlite3_stmt *frame)
{
	static const char libraries[] =
		"@(lib@(c|m|mvec|pthread|dl|rt|gcc_s|stdc++|gfortran)@(.so|-[0-9])*|ld-*.so*|\\[*|"
		"?(lib)python[0-9]*|lib@(mpi|open-|pmix|uc[pst]|fabric|cuda|nccl|trace-)*)";
	const char *object = database_text(frame, FRAME_OBJECT);

	return *object && !strstr(database_text(frame, FRAME_FUNCTION), "+0x") &&
	       fnmatch(libraries, base_name(object), FNM_EXTMATCH) != 0;
}

/* Leaves `frame` at the innermost such frame of the stack. Returns false if there is none. */
static bool find_own_frame(sqlite3_stmt *frame, int64_t stack)
{
	for (int depth = 0; depth < MAX_DEPTH && database_look_up(frame, stack) > 0; depth++) {
		if (is_programs_own(frame))
			return true;
		stack = database_nullable(frame, FRAME_CALLER);
	}
	return false;
}

struct function {
	int64_t ns;
	int64_t stack; /* its heaviest, which gives the line */
	int64_t stack_ns;
};

static void choose_function(const struct comparison *comparison, struct extra_work *extra)
{
	AUTO_FINALIZE sqlite3_stmt *frame = database_prepare(
		comparison->model->db,
		"SELECT caller_id, function, object, file, line FROM stack_frames WHERE stack_id = ?");
	const struct map *stacks = &comparison->by_stack;
	AUTO_FREE struct function *functions = allocate(stacks->count + 1, sizeof(*functions));
	const struct function *top = functions;
	struct map numbers = {0};

	for (size_t slot = 0; frame && slot < stacks->capacity; slot++) {
		const struct map_entry *entry = &stacks->entries[slot];

		if (!entry->key || !find_own_frame(frame, *(const int64_t *)entry->key))
			continue;

		AUTO_FREE char *name = short_name(database_text(frame, FRAME_FUNCTION));
		int64_t *number = map_at(&numbers, name, strlen(name));
		struct function *function =
			&functions[ *number = *number ?: (int64_t)numbers.count];

		function->ns += entry->value;
		if (entry->value > function->stack_ns) {
			function->stack = *(const int64_t *)entry->key;
			function->stack_ns = entry->value;
		}
	}
	for (size_t number = 1; number <= numbers.count; number++)
		top = functions[number].ns > top->ns ? &functions[number] : top;
	map_clear(&numbers);
	if (top == functions || !find_own_frame(frame, top->stack))
		return;
	extra->function = short_name(database_text(frame, FRAME_FUNCTION));
	extra->file = copy_text((const char *)sqlite3_column_text(frame, FRAME_FILE));
	extra->line = sqlite3_column_int64(frame, FRAME_LINE);
	extra->function_ns = top->ns;
}

struct extra_work extra_work_find(const struct model *model, const struct waits *waits,
				  uint32_t rank, uint32_t other, struct span within)
{
	AUTO_FREE int64_t *by_name = allocate(model->names->count, sizeof(*by_name));
	struct comparison comparison = {model, waits, within, by_name, {0}};
	struct extra_work extra = {0};

	add_events(&comparison, rank, 1);
	add_events(&comparison, other, -1);
	for (uint32_t name = 0; name < model->names->count; name++) {
		extra.name = by_name[name] > by_name[extra.name] ? name : extra.name;
		extra.total_ns += by_name[name];
	}
	extra.name_ns = by_name[extra.name];
	add_samples(&comparison, rank, 1);
	add_samples(&comparison, other, -1);
	extra.has_samples = comparison.by_stack.count;
	choose_function(&comparison, &extra);
	map_clear(&comparison.by_stack);
	return extra;
}

void extra_work_free(struct extra_work *extra)
{
	free(extra->function);
	free(extra->file);
}
