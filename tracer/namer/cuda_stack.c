/* A backtrace of a CUDA call as text, without the frames of CUDA and of the collector. */
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "common/choice.h"
#include "common/environment.h"
#include "common/hash.h"
#include "tracer/namer/answers.h"

enum {
	MAX_NAME_BYTES = 300,
};

/* One function of a backtrace. An address has several where calls were inlined. */
struct line {
	struct place place;
	struct source_frame frame;
};

/* The outermost first. */
struct lines {
	VECTOR(struct line) list;
	struct place place; /* that is being described */
};

static void add_line(const struct source_frame *frame, void *argument)
{
	struct lines *lines = argument;

	*vector_push(&lines->list) = (struct line){lines->place, *frame};
}

static bool is_in(const struct line *line, const char *library)
{
	return line->place.object && has_prefix(base_name(line->place.object->path), library);
}

/* All that such a function called is CUDA's too. The runtime may be linked statically, and a
 * kernel has a stub of its own name on the host. */
static bool is_cudas(const struct line *line, const struct record_code_path *asked)
{
	const char *file = base_name(line->frame.file ?: "");
	const char *symbol = line->frame.symbol ?: "";

	return is_in(line, COLLECTOR_PREFIX) || is_in(line, "libcuda.") ||
	       is_in(line, "libcudart") || is_in(line, "libcupti") ||
	       strcmp(file, "cuda_runtime.h") == 0 || strstr(file, ".stub.c") ||
	       strstr(symbol, "__device_stub_") ||
	       (int64_t)hash_bytes(0, symbol, strlen(symbol)) == asked->kernel ||
	       (asked->call && has_prefix(symbol + strspn(symbol, "_"), asked->call));
}

/* This runtime may also have called the program, as OpenMP's does. */
static bool is_openaccs(const struct line *line)
{
	return is_in(line, "libgomp") || is_in(line, "libacc");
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

static void write_stack(const struct path *path, const struct line *lines, size_t count)
{
	AUTO_FREE char *frames = NULL;
	size_t size;
	FILE *text = must_have(open_memstream(&frames, &size));

	while (count--) {
		print_line(text, &lines[count]);
		fputs(count ? "\n" : "", text);
	}
	fclose(text);

	AUTO_FREE char *site = format_text("%.*s", (int)strcspn(frames, "\n"), frames);

	answer(path, FACT_CUDA_STACK(.stack = path->asked.key, .site = site, .frames = frames));
}

void answer_cuda_stack(const struct path *path)
{
	struct lines lines = {0};
	size_t count = 0;

	for (int index = path->count; index-- > 0;) {
		lines.place = path->places[index];
		describe_call(path, lines.place, add_line, &lines);
	}
	while (count < lines.list.count && !is_cudas(&lines.list.items[count], &path->asked))
		count++;
	while (count && is_openaccs(&lines.list.items[count - 1]))
		count--;
	if (count)
		write_stack(path, lines.list.items, count);
	free(lines.list.items);
}
