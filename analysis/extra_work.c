#include "analysis/extra_work.h"

#include <string.h>

#include "analysis/activity.h"
#include "model/frames.h"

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

struct function {
	int64_t ns;
	const struct stack_frame *frame; /* of its heaviest stack, which gives the line */
	int64_t stack_ns;
};

static void choose_function(const struct comparison *comparison, struct extra_work *extra)
{
	struct frames frames = {.db = comparison->model->db};
	const struct map *stacks = &comparison->by_stack;
	AUTO_FREE struct function *functions = allocate(stacks->count + 1, sizeof(*functions));
	const struct function *top = functions;
	struct map numbers = {0};

	for (size_t slot = 0; slot < stacks->capacity; slot++) {
		const struct map_entry *entry = &stacks->entries[slot];
		const struct stack_frame *own =
			entry->key ? frames_own(&frames, *(const int64_t *)entry->key) : NULL;

		if (!own)
			continue;

		int64_t *number = map_at(&numbers, own->function, strlen(own->function));
		struct function *function =
			&functions[ *number = *number ?: (int64_t)numbers.count];

		function->ns += entry->value;
		if (entry->value > function->stack_ns) {
			function->frame = own;
			function->stack_ns = entry->value;
		}
	}
	for (size_t number = 1; number <= numbers.count; number++)
		top = functions[number].ns > top->ns ? &functions[number] : top;
	map_clear(&numbers);
	if (top->frame) {
		extra->function = copy_text(top->frame->function);
		extra->file = copy_text(top->frame->file);
		extra->line = top->frame->line;
		extra->function_ns = top->ns;
	}
	frames_free(&frames);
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
