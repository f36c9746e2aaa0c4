/* Names a call's path: the stack of its caller, without the frames of the library that it called.
 */
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/frame_owner.h"
#include "base/map.h"
#include "common/choice.h"
#include "common/hash.h"
#include "common/python.h"
#include "tracer/namer/answers.h"
#include "tracer/symbols/stack_ids.h"

enum {
	MAX_NAME_BYTES = 300,
};

/* One function of a path. An address has several where calls were inlined. */
struct line {
	struct place place;
	struct source_frame frame;
	enum frame_owner owner;
};

/* The outermost first. */
struct lines {
	VECTOR(struct line) list;
	struct place place; /* that is being described */
};

static void add_line(const struct source_frame *frame, void *argument)
{
	struct lines *lines = argument;
	const struct object *object = lines->place.object;
	AUTO_FREE char *function = symbol_readable(frame->symbol ?: "");

	*vector_push(&lines->list) =
		(struct line){lines->place, *frame,
			      frame_owner(function, frame->file, object ? object->path : NULL)};
}

/* Paths have most of their places in common. */
static void add_place(struct lines *lines, const struct path *path, struct place place)
{
	static struct map indexes; /* by place: an index into `described`, plus 1 */
	static VECTOR(struct lines) described;
	int64_t *index = map_at(&indexes, &place, sizeof(place));

	if (!*index) {
		*vector_push(&described) = (struct lines){.place = place};
		*index = (int64_t)described.count;
		describe_call(path, place, add_line, &described.items[*index - 1]);
	}
	vector_for_each(line, &described.items[*index - 1].list)
		*vector_push(&lines->list) = *line;
}

static bool is_in(const struct line *line, const char *library)
{
	return line->place.object && has_prefix(base_name(line->place.object->path), library);
}

/* All that such a function called is CUDA's too. The runtime may be linked statically, and a
 * kernel has a stub of its own name on the host. */
static bool is_cudas(const struct line *line, const struct record_code_path *asked)
{
	const char *symbol = line->frame.symbol ?: "";

	return (line->owner == OWNER_GPU && !is_in(line, "libnccl")) ||
	       (int64_t)hash_bytes(0, symbol, strlen(symbol)) == asked->kernel ||
	       has_prefix(symbol + strspn(symbol, "_"), asked->call);
}

/* These may also have called the program, as OpenMP's runtime and MPI's callbacks do. */
static bool only_passes_on(const struct line *line, const struct record_code_path *asked)
{
	return line->owner == OWNER_TRACER ||
	       (asked->call ? is_in(line, "libgomp") || is_in(line, "libacc")
			    : line->owner == OWNER_MPI);
}

/* Describes the path up to the function that made the call. The caller frees the list. */
static struct lines callers_of(const struct path *path)
{
	const struct record_code_path *asked = &path->asked;
	struct lines lines = {0};
	size_t count = 0;

	for (int index = path->count; index-- > 0;)
		add_place(&lines, path, path->places[index]);
	while (count < lines.list.count &&
	       !(asked->call && is_cudas(&lines.list.items[count], asked)))
		count++;
	while (count && only_passes_on(&lines.list.items[count - 1], asked))
		count--;
	lines.list.count = count;
	return lines;
}

static const struct path *answering;

static void write_fact(struct fact fact)
{
	answer(answering, fact);
}

static bool is_evaluator(const struct line *line)
{
	return line->frame.symbol && !line->frame.is_inlined &&
	       has_prefix(line->frame.symbol, PYTHON_EVALUATOR);
}

/* How many of the path's Python calls run within this line. Each frame of the evaluator has those
 * up to an entry. They are counted from the inside, since a path is cut at its outer end. */
static int python_calls_within(const struct path *path, const struct line *line,
			       const struct line *end)
{
	int count = 0;

	for (line++; line < end; line++)
		for (bool is_open = is_evaluator(line); is_open && count < path->python_count;)
			is_open = !((uint64_t)path->python[count++].key & PYTHON_KEY_IS_ENTRY);
	return count;
}

/* Adds the outermost of the `left` calls, until only `kept` are left. */
static int64_t with_python_calls(int64_t id, const struct path *path, int *left, int kept)
{
	while (*left > kept) {
		const struct record_python_call *call = &path->python[--*left];

		id = stack_with_frame(id, (struct record_frame){.function = call->function,
								.file = call->file,
								.line = call->line});
	}
	return id;
}

/* Python's calls take the place of the interpreter's frames. */
void answer_call_path(const struct path *path)
{
	struct lines lines = callers_of(path);
	const struct line *end = lines.list.items + lines.list.count;
	int64_t id = stack_begin(write_fact);
	int left = path->python_count;

	answering = path;
	if (!path->asked.is_whole)
		id = stack_with_marker(id, "[truncated]");
	vector_for_each(line, &lines.list) {
		struct place call = {line->place.object, line->place.address - 1};
		bool is_python = path->python_count && line->owner == OWNER_INTERPRETER;

		if (is_python || !path->asked.is_whole)
			id = with_python_calls(id, path, &left,
					       python_calls_within(path, line, end));
		if (!is_python)
			id = call.object ? stack_with_source(id, &line->frame, call)
					 : stack_with_marker(id, "[unknown]");
	}
	id = with_python_calls(id, path, &left, 0);
	if (lines.list.count || path->python_count)
		answer(path, FACT_NAMED_PATH(.path = path->asked.key, .stack_id = id));
	free(lines.list.items);
}

static void print_line(FILE *text, const struct line *line)
{
	AUTO_FREE char *function = symbol_readable(line->frame.symbol ?: "?");
	const struct object *object = line->place.object;

	if (line->frame.file)
		fprintf(text, "%.*s at %s:%d", MAX_NAME_BYTES, function, line->frame.file,
			line->frame.line);
	else
		fprintf(text, "%.*s in %s+0x%" PRIx64, MAX_NAME_BYTES, function,
			object ? object->path : "?", line->place.address);
}

static void write_text(const struct path *path, const struct line *lines, size_t count)
{
	AUTO_FREE char *frames = NULL;
	size_t size;
	FILE *text = must_have(open_memstream(&frames, &size));

	while (count--) {
		if (lines[count].owner == OWNER_TRACER)
			continue;
		fputs(ftell(text) ? "\n" : "", text);
		print_line(text, &lines[count]);
	}
	fclose(text);

	AUTO_FREE char *site = format_text("%.*s", (int)strcspn(frames, "\n"), frames);

	answer(path, FACT_CUDA_STACK(.stack = path->asked.key, .site = site, .frames = frames));
}

void answer_cuda_stack(const struct path *path)
{
	struct lines lines = callers_of(path);

	if (lines.list.count)
		write_text(path, lines.list.items, lines.list.count);
	free(lines.list.items);
}
