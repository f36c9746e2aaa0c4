#include "analysis/delays/stretch.h"

#include <string.h>

#include "analysis/activity.h"

enum {
	/* How many ranges and calls of the system may lie within a stretch. */
	MAX_LOOK_BACK = 256,
	MAX_FRAMES_TOLD = 2,
};

struct summing {
	struct analysis *analysis;
	struct span within;
	struct map numbers; /* by the two stacks, from 1 */
	VECTOR(struct stretch) stretches;
	/* By the later stack and the earlier call's name. */
	struct map counts;     /* of the stretches that have both paths */
	struct map half_known; /* the time of those that lack the earlier one */
};

static uint32_t call_before(const struct model *model, uint32_t event)
{
	uint32_t thread = model->events[event].thread;
	size_t count = model_events_before(model, thread, model->events[event].start);

	for (size_t back = 1; back <= count && back <= MAX_LOOK_BACK; back++) {
		uint32_t other = thread_event(&model->threads.items[thread], count - back);

		if (activity_is_library_call(model, other))
			return other;
	}
	return 0;
}

static size_t depth_of(const struct stack_frame *frame)
{
	size_t depth = 0;

	for (; frame; frame = frame->caller)
		depth++;
	return depth;
}

/* Two calls from one function have all frames outside it in common, but differ in its line. */
static const struct stack_frame *common_caller(const struct stack_frame *from,
					       const struct stack_frame *to)
{
	size_t from_depth = depth_of(from);
	size_t to_depth = depth_of(to);

	for (; from_depth > to_depth; from_depth--)
		from = from->caller;
	for (; to_depth > from_depth; to_depth--)
		to = to->caller;
	while (from && to &&
	       (from->caller != to->caller || strcmp(from->function, to->function) != 0)) {
		from = from->caller;
		to = to->caller;
	}
	return from ? from->own : NULL;
}

static bool is_caller(const struct stack_frame *own, const struct stack_frame *caller)
{
	return caller && strcmp(own->function, caller->function) == 0;
}

static const struct stack_frame *frame_within(const struct stack_frame *path,
					      const struct stack_frame *caller)
{
	const struct stack_frame *own = path->own;

	while (own && !is_caller(own, caller))
		own = frame_own_caller(own);
	return own ?: caller;
}

/* A stretch that goes backwards in a function looks the same whether the loop is in that function
 * or further out. Without lines, one that makes both calls itself is likely a mere wrapper. */
static bool may_leave(const struct stretch *stretch)
{
	if (!stretch->caller || !frame_own_caller(stretch->caller))
		return false;

	const struct stack_frame *from = frame_within(stretch->from, stretch->caller);
	const struct stack_frame *to = frame_within(stretch->to, stretch->caller);

	if (from->line && to->line && from->line != to->line)
		return to->line < from->line;
	return stretch->from == stretch->to ||
	       (from == stretch->from->own && to == stretch->to->own);
}

static void add_stretch(struct summing *in, const int64_t stacks[2], const uint32_t calls[2],
			int sign)
{
	const struct event *events = in->analysis->model.events;
	int64_t *number = map_at(&in->numbers, stacks, 2 * sizeof(*stacks));

	if (!*number) {
		const struct stack_frame *from = frames_find(&in->analysis->frames, stacks[0]);
		const struct stack_frame *to = frames_find(&in->analysis->frames, stacks[1]);

		struct stretch stretch = {.from = from,
					  .to = to,
					  .from_name = events[calls[0]].name,
					  .to_name = events[calls[1]].name,
					  .caller = common_caller(from, to)};

		stretch.may_leave = may_leave(&stretch);
		*vector_push(&in->stretches) = stretch;
		*number = (int64_t)in->stretches.count;
	}
	int64_t end[] = {stacks[1], events[calls[0]].name};

	++*map_at(&in->counts, end, sizeof(end));
	in->stretches.items[*number - 1].count++;
	in->stretches.items[*number - 1].ns +=
		sign * span_overlap((struct span){events[calls[0]].end, events[calls[1]].start},
				    in->within);
}

static void add_half_known(struct summing *in, int64_t stack, uint32_t before, uint32_t call,
			   int sign)
{
	const struct event *events = in->analysis->model.events;
	int64_t end[] = {stack, events[before].name};

	*map_at(&in->half_known, end, sizeof(end)) +=
		sign *
		span_overlap((struct span){events[before].end, events[call].start}, in->within);
}

/* Where calls are many, few have a path. A stretch whose start has none is taken to have begun
 * where those with the same end did, in the same proportions. */
static void share_out_half_known(struct summing *in)
{
	vector_for_each(stretch, &in->stretches) {
		int64_t end[] = {stretch->to ? stretch->to->stack_id : 0, stretch->from_name};
		const int64_t *ns = map_find(&in->half_known, end, sizeof(end));
		const int64_t *count = map_find(&in->counts, end, sizeof(end));

		if (ns && count)
			stretch->ns += *ns / *count * stretch->count;
	}
}

static void add_rank(struct summing *in, uint32_t rank, int sign)
{
	const struct model *model = &in->analysis->model;
	uint32_t thread = model->ranks.items[rank].main_thread;
	const struct thread *own = &model->threads.items[thread];
	uint32_t first = UINT32_MAX;
	uint32_t last = 0;

	for (size_t position = 0; position < own->event_count; position++) {
		first = (uint32_t)least(first, thread_event(own, position));
		last = (uint32_t)most(last, thread_event(own, position));
	}

	AUTO_FINALIZE sqlite3_stmt *path = database_prepare(
		model->db,
		"SELECT event_id, stack_id FROM call_paths WHERE event_id BETWEEN %lld AND %lld ORDER BY 1",
		(long long)model_event_id(model, (uint32_t)least(first, last)),
		(long long)model_event_id(model, last));
	int64_t stacks[2] = {0};
	uint32_t calls[2] = {0};

	while (database_step(path) > 0) {
		uint32_t call = model_event(model, sqlite3_column_int64(path, 0));

		if (model->events[call].thread != thread)
			continue;
		stacks[0] = stacks[1];
		stacks[1] = sqlite3_column_int64(path, 1);
		calls[0] = calls[1];
		calls[1] = call;

		uint32_t before = call_before(model, call);

		if (before && before == calls[0])
			add_stretch(in, stacks, calls, sign);
		else if (before)
			add_half_known(in, stacks[1], before, call, sign);
	}
}

struct stretch stretch_find(struct analysis *analysis, uint32_t rank, uint32_t other,
			    struct span within)
{
	struct summing in = {.analysis = analysis, .within = within};
	struct map by_caller = {0};
	struct stretch best = {0};
	int64_t best_ns = 0;

	add_rank(&in, rank, 1);
	add_rank(&in, other, -1);
	share_out_half_known(&in);
	for (int pass = 0; pass < 2; pass++) {
		vector_for_each(stretch, &in.stretches) {
			AUTO_FREE char *name = stretch->caller
						       ? format_text("%d %s", stretch->may_leave,
								     stretch->caller->function)
						       : NULL;
			int64_t *sum_ns =
				name ? map_at(&by_caller, name, strlen(name) + 1) : &stretch->ns;

			if (pass == 0) {
				*sum_ns += name ? stretch->ns : 0;
			} else if (stretch->from && stretch->to &&
				   (order_of(*sum_ns, best_ns) ?: order_of(stretch->ns, best.ns)) >
					   0) {
				best = *stretch;
				best_ns = *sum_ns;
			}
		}
	}
	best.ns = best_ns;
	map_clear(&by_caller);
	map_clear(&in.numbers);
	map_clear(&in.counts);
	map_clear(&in.half_known);
	free(in.stretches.items);
	return best;
}

/* The call, and the outermost few of the functions through which `caller` made it. */
static char *call_words(const struct model *model, uint32_t name, const struct stack_frame *path,
			const struct stack_frame *caller)
{
	const struct stack_frame *own = path->own;
	char *words = copy_text(names_fetch(model->names, name).text);
	int depth = 0;

	for (const struct stack_frame *each = own; each && !is_caller(each, caller);
	     each = frame_own_caller(each))
		depth++;
	for (int at = 0; at < depth; at++, own = frame_own_caller(own)) {
		if (at + MAX_FRAMES_TOLD < depth)
			continue;

		AUTO_FREE char *before = words;

		words = format_text("%s in %s", before, own->function);
	}
	if (own && own->line) {
		AUTO_FREE char *before = words;

		words = format_text("%s (line %lld)", before, (long long)own->line);
	}
	return words;
}

char *stretch_words(const struct model *model, const struct stretch *stretch)
{
	const struct stack_frame *caller = stretch->caller;
	AUTO_FREE char *from = call_words(model, stretch->from_name, stretch->from, caller);
	AUTO_FREE char *to = call_words(model, stretch->to_name, stretch->to, caller);

	if (!caller)
		return format_text("between %s and %s", from, to);

	struct stack_frame whole = {.function = caller->function, .file = caller->file};
	AUTO_FREE char *function = frame_words(&whole);

	if (stretch->may_leave)
		return format_text(
			"between %s and the next %s of %s. That code may be in a function "
			"further out, such as %s",
			from, to, function, frame_own_caller(caller)->function);
	return format_text("in %s, between %s and %s", function, from, to);
}
