/* The namer: a process that gives return addresses their functions, files and lines, while the
 * task runs. The recorder starts it when a collector first asks.
 *
 * It reads code_object, python_call and code_path records from its standard input, in any order.
 * For each path it writes the facts for the log, and then a word of 0. It is apart from the program
 * and from the recorder, since debug information can take seconds to read, and can be damaged.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/map.h"
#include "base/memory.h"
#include "common/session.h"
#include "tracer/namer/answers.h"
#include "tracer/session/pid_namespace.h"

struct request {
	uint64_t record[MAILBOX_SLOT_WORDS];
};

static struct map object_indexes; /* by image and number: an index into `objects`, plus 1 */
static VECTOR(struct object *) objects;
static struct map python_indexes; /* by image and key, likewise */
static VECTOR(struct record_python_call) python_calls;
static VECTOR(struct request) early_paths; /* that came before one of their objects */

static int64_t *index_of(uint32_t image, uint32_t number)
{
	const uint32_t key[] = {image, number};

	return map_at(&object_indexes, key, sizeof(key));
}

static void take_object(const uint64_t *record)
{
	struct record_code_object told;

	if (!FACT_READ(CODE_OBJECT, record, &told) || !told.path)
		return;
	*vector_push(&objects) = object_of(&(struct sighted_file){
		.file = {.start = (uint64_t)told.start,
			 .end = (uint64_t)told.end,
			 .device = (uint64_t)told.device,
			 .inode = (uint64_t)told.inode,
			 .path = told.path},
		.pid = pid_from_namespace(told.pid_namespace, (pid_t)told.pid),
		.wall_ns = told.wall_ns,
	});
	*index_of(record_subject(*record), (uint32_t)told.number) = (int64_t)objects.count;
}

static int64_t *python_index_of(uint32_t image, uint64_t key)
{
	const uint64_t both[] = {image, key};

	return map_at(&python_indexes, both, sizeof(both));
}

static void take_python_call(const uint64_t *record)
{
	struct record_python_call told;

	if (!FACT_READ(PYTHON_CALL, record, &told) || !told.function)
		return;
	told.function = copy_text(told.function);
	told.file = copy_text(told.file);
	*vector_push(&python_calls) = told;
	*python_index_of(record_subject(*record), (uint64_t)told.key) = (int64_t)python_calls.count;
}

/* Returns whether all are known. */
static bool find_python_calls(struct path *path, const char *keys)
{
	bool is_whole = true;
	uint64_t key;

	for (int length; keys && path->python_count < CODE_PATH_MAX_PYTHON_CALLS &&
			 sscanf(keys, PYTHON_KEY_SCANNED "%n", &key, &length) == 1;
	     keys += length) {
		int64_t index = *python_index_of(path->image, key);

		is_whole &= index != 0;
		path->python[path->python_count++] =
			index ? python_calls.items[index - 1]
			      : (struct record_python_call){(int64_t)key, "[unknown]", NULL,
							    RECORD_NULL};
	}
	return is_whole;
}

/* Returns whether all their objects are known. */
static bool find_places(struct path *path, const char *frames)
{
	bool is_whole = true;
	uint64_t address;
	uint32_t number;

	for (int length; path->count < CODE_PATH_MAX_FRAMES &&
			 sscanf(frames, CODE_FRAME_SCANNED "%n", &number, &address, &length) == 2;
	     frames += length) {
		int64_t index = *index_of(path->image, number);

		is_whole &= index || !number;
		path->places[path->count++] =
			(struct place){index ? objects.items[index - 1] : NULL, address};
	}
	return is_whole;
}

/* Returns false if the path should wait for an object. */
static bool take_path(const uint64_t *record, bool may_wait)
{
	struct path path = {.image = record_subject(*record), .ticks = record[1]};

	if (FACT_READ(CODE_PATH, record, &path.asked) && path.asked.frames) {
		bool is_known = find_places(&path, path.asked.frames);

		is_known &= find_python_calls(&path, path.asked.python);
		if (!is_known && may_wait)
			return false;
		if (path.asked.use == PATH_SITE)
			answer_site(&path);
		else if (path.asked.use == PATH_CUDA_STACK)
			answer_cuda_stack(&path);
		else if (path.asked.use == PATH_CALL)
			answer_call_path(&path);
	}
	fwrite(&(uint64_t){0}, sizeof(uint64_t), 1, stdout);
	fflush(stdout);
	return true;
}

static void take_early_paths(bool may_wait)
{
	for (size_t index = early_paths.count; index-- > 0;)
		if (take_path(early_paths.items[index].record, may_wait))
			early_paths.items[index] = early_paths.items[--early_paths.count];
}

static bool read_request(uint64_t *record)
{
	return fread(record, sizeof(*record), 1, stdin) &&
	       record_is_sound(*record, MAILBOX_SLOT_WORDS) &&
	       fread(record + 1, sizeof(*record), record_words(*record) - 1, stdin) ==
		       record_words(*record) - 1;
}

int main(void)
{
	static struct request request;

	if (isatty(STDIN_FILENO)) {
		say("this is a part of `trace`, which starts it by itself");
		return 2;
	}
	objects_start();
	while (read_request(request.record)) {
		if (record_type(*request.record) == TYPE_CODE_OBJECT) {
			take_object(request.record);
			take_early_paths(true);
		} else if (record_type(*request.record) == TYPE_PYTHON_CALL) {
			take_python_call(request.record);
			take_early_paths(true);
		} else if (!take_path(request.record, true)) {
			*vector_push(&early_paths) = request;
		}
	}
	take_early_paths(false);
	_exit(0);
}
