#include "model/frames.h"

#include <string.h>

#include "base/memory.h"
#include "base/short_name.h"
#include "common/record.h"

enum {
	MAX_DEPTH = 4096, /* against a cycle in a damaged report */
};

enum {
	FRAME_CALLER,
	FRAME_FUNCTION,
	FRAME_FILE,
	FRAME_LINE,
	FRAME_OBJECT,
};

static struct stack_frame *frame_of(int64_t value)
{
	return (struct stack_frame *)(intptr_t)value; /* NOLINT(performance-no-int-to-ptr) */
}

static const struct stack_frame *known(const struct frames *frames, int64_t stack_id)
{
	const int64_t *value = map_find(&frames->by_id, &stack_id, sizeof(stack_id));

	return value ? frame_of(*value) : NULL;
}

static bool is_traced_library(enum frame_owner owner)
{
	return owner == OWNER_MPI || owner == OWNER_GPU;
}

static bool is_users(enum frame_owner owner)
{
	return owner == OWNER_PROGRAM || owner == OWNER_PACKAGE;
}

/* A function without a symbol is called OBJECT+0xADDRESS, or has a mark in brackets. */
static bool may_be_own(const struct stack_frame *frame)
{
	return is_users(frame->owner) && *frame->function != '[' && !strstr(frame->function, "+0x");
}

/* A library that only MPI uses cannot be told by its name from one of the program's. But the
 * program's callbacks are in objects that it also has further out in the stack. */
static bool is_callback(const struct stack_frame *frame)
{
	if (!is_users(frame->owner) || !frame->object)
		return is_users(frame->owner);
	for (const struct stack_frame *outer = frame->caller; outer; outer = outer->caller)
		if (is_users(outer->owner) && outer->object &&
		    strcmp(outer->object, frame->object) == 0)
			return true;
	return false;
}

static void link_to_caller(struct stack_frame *frame, const struct stack_frame *caller)
{
	frame->caller = caller;
	frame->own = caller ? caller->own : NULL;
	if (caller && is_traced_library(caller->owner) && !is_callback(frame))
		frame->owner = caller->owner;
	if (may_be_own(frame) &&
	    (frame->owner == OWNER_PROGRAM || !frame->own || frame->own->owner != OWNER_PROGRAM))
		frame->own = frame;
}

static char *copy_column(sqlite3_stmt *row, int column)
{
	return copy_text((const char *)sqlite3_column_text(row, column));
}

static struct stack_frame *read_frame(struct frames *frames, sqlite3_stmt *row, int64_t stack_id)
{
	struct stack_frame *frame = allocate(1, sizeof(*frame));

	frame->stack_id = stack_id;
	frame->file = copy_column(row, FRAME_FILE);
	frame->line = sqlite3_column_int64(row, FRAME_LINE);
	frame->object = copy_column(row, FRAME_OBJECT);
	frame->function = short_name(database_text(row, FRAME_FUNCTION), frame->file);
	frame->owner = frame_owner(frame->function, frame->file, frame->object);
	*map_at(&frames->by_id, &stack_id, sizeof(stack_id)) = (intptr_t)frame;
	return frame;
}

const struct stack_frame *frames_find(struct frames *frames, int64_t stack_id)
{
	const struct stack_frame *outer = known(frames, stack_id);

	if (outer || stack_id == RECORD_NULL)
		return outer;

	/* Not kept, since a statement that lives keeps its connection from closing. */
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		frames->db,
		"SELECT caller_id, function, file, line, object FROM stack_frames WHERE stack_id = ?");
	VECTOR(struct stack_frame *) added = {0};

	for (int64_t id = stack_id; row && added.count < MAX_DEPTH &&
				    !(outer = known(frames, id)) && database_look_up(row, id) > 0;
	     id = database_nullable(row, FRAME_CALLER))
		*vector_push(&added) = read_frame(frames, row, id);
	vector_for_each(frame, &added)
		outer = *frame == outer ? NULL : outer;
	while (added.count--) {
		link_to_caller(added.items[added.count], outer);
		outer = added.items[added.count];
	}
	free(added.items);
	return outer;
}

const struct stack_frame *frames_own(struct frames *frames, int64_t stack_id)
{
	const struct stack_frame *stack = frames_find(frames, stack_id);

	return stack ? stack->own : NULL;
}

void frames_free(struct frames *frames)
{
	for (size_t slot = 0; slot < frames->by_id.capacity; slot++) {
		const struct map_entry *entry = &frames->by_id.entries[slot];
		struct stack_frame *frame = entry->key ? frame_of(entry->value) : NULL;

		if (!frame)
			continue;
		free(frame->function);
		free(frame->file);
		free(frame->object);
		free(frame);
	}
	map_clear(&frames->by_id);
}

char *stack_short_text(const struct stack_frame *stack)
{
	char *text = copy_text("");

	for (const struct stack_frame *frame = stack ? stack->own : NULL; frame;
	     frame = frame->caller ? frame->caller->own : NULL) {
		AUTO_FREE char *inner = text;

		text = format_text("%s%s%s", frame->function, *inner ? ";" : "", inner);
	}
	return text;
}

static void give_short_name(sqlite3_context *context, int count, sqlite3_value **values)
{
	const char *function = (const char *)sqlite3_value_text(values[0]);
	const char *file = count > 1 ? (const char *)sqlite3_value_text(values[1]) : NULL;

	if (function)
		sqlite3_result_text(context, short_name(function, file), -1, free);
}

static const struct stack_frame *stack_argument(sqlite3_context *context, sqlite3_value *value)
{
	return sqlite3_value_type(value) == SQLITE_INTEGER
		       ? frames_find(sqlite3_user_data(context), sqlite3_value_int64(value))
		       : NULL;
}

static void give_own_frame(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct stack_frame *stack = stack_argument(context, values[count - 1]);

	if (stack && stack->own)
		sqlite3_result_int64(context, stack->own->stack_id);
}

static void give_owner(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct stack_frame *stack = stack_argument(context, values[count - 1]);

	if (stack)
		sqlite3_result_text(context, frame_owner_name(stack->owner), -1, SQLITE_STATIC);
}

static void give_short_stack(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct stack_frame *stack = stack_argument(context, values[count - 1]);

	if (stack && stack->own)
		sqlite3_result_text(context, stack_short_text(stack), -1, free);
}

static void release(void *frames)
{
	frames_free(frames);
	free(frames);
}

void frames_register(sqlite3 *db)
{
	struct frames *frames = allocate(1, sizeof(*frames));

	frames->db = db;
	for (int count = 1; count <= 2; count++)
		sqlite3_create_function(db, "short_name", count, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
					NULL, give_short_name, NULL, NULL);
	sqlite3_create_function(db, "own_frame", 1, SQLITE_UTF8, frames, give_own_frame, NULL,
				NULL);
	sqlite3_create_function(db, "stack_owner", 1, SQLITE_UTF8, frames, give_owner, NULL, NULL);
	sqlite3_create_function_v2(db, "short_stack", 1, SQLITE_UTF8, frames, give_short_stack,
				   NULL, NULL, release);
}
