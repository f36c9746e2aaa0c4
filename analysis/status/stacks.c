#include "analysis/status/stacks.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/rank_list.h"
#include "base/utf8.h"
#include "common/record.h"
#include "model/connection.h"
#include "model/frames.h"

extern const struct sql_module stacks_modules[];

enum column {
	GROUP_STEP,
	GROUP_RANKS,
	GROUP_COUNT,
	GROUP_PROGRAM,
	GROUP_STATE,
	GROUP_CALL,
	GROUP_AGE = 10,
	GROUP_IS_STALE,
	GROUP_STACK,
};

enum {
	MAX_RANKS = 64 * 1024 * 1024,
};

typedef VECTOR(bool) rank_set;

/* rank_list(rank), an aggregate */
static void add_rank(sqlite3_context *context, int count, sqlite3_value **values)
{
	rank_set *ranks = must_have(sqlite3_aggregate_context(context, sizeof(*ranks)));
	size_t rank = (size_t)sqlite3_value_int64(values[count - 1]);

	if (sqlite3_value_type(values[count - 1]) != SQLITE_INTEGER || rank >= MAX_RANKS)
		return;
	vector_reserve(ranks, rank + 1);
	ranks->items[rank] = true;
	ranks->count = rank < ranks->count ? ranks->count : rank + 1;
}

static void give_ranks(sqlite3_context *context)
{
	rank_set *ranks = sqlite3_aggregate_context(context, 0);

	if (!ranks || !ranks->count)
		return;
	sqlite3_result_text(context, rank_list_format(ranks->items, ranks->count), -1, free);
	free(ranks->items);
}

/* called_function(stack_id, is_blocked): the way into MPI or CUDA, or else what it sleeps in */
static void called_function(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct stack_frame *leaf =
		sqlite3_value_type(values[0]) == SQLITE_INTEGER
			? frames_find(sqlite3_user_data(context), sqlite3_value_int64(values[0]))
			: NULL;
	const struct stack_frame *called = NULL;

	for (const struct stack_frame *frame = leaf; frame && frame != leaf->own;
	     frame = frame->caller)
		if (frame->owner == OWNER_MPI || frame->owner == OWNER_GPU)
			called = frame;
	if (!called && leaf && leaf->own && leaf != leaf->own &&
	    sqlite3_value_int(values[count - 1]))
		called = leaf;
	if (called)
		sqlite3_result_text(context, called->function, -1, SQLITE_TRANSIENT);
}

static void print_text(FILE *file, const char *before, const char *text)
{
	AUTO_FREE char *escaped = utf8_escape(text);

	fprintf(file, "%s%s", before, escaped);
}

/* The program's own frames, or all if it has none. */
static void print_frames(FILE *file, const struct stack_frame *frame)
{
	for (bool has_own = frame->own; frame;
	     frame = has_own && frame->caller ? frame->caller->own : frame->caller) {
		print_text(file, "    ", frame->function);
		if (frame->file)
			print_text(file, " at ", frame->file);
		if (frame->file && frame->line)
			fprintf(file, ":%" PRId64, frame->line);
		putc('\n', file);
	}
}

static void print_group(FILE *file, sqlite3_stmt *row, struct frames *frames)
{
	int64_t count = sqlite3_column_int64(row, GROUP_COUNT);
	const struct stack_frame *stack = frames_find(frames, database_nullable(row, GROUP_STACK));
	bool has_ranks = sqlite3_column_type(row, GROUP_RANKS) != SQLITE_NULL;

	if (has_ranks)
		print_text(file, count > 1 ? "Ranks " : "Rank ", database_text(row, GROUP_RANKS));
	print_text(file, has_ranks ? " of " : "", database_text(row, GROUP_PROGRAM));
	if (sqlite3_column_int64(row, GROUP_STEP) > 0)
		print_text(file, ", step ", database_text(row, GROUP_STEP));
	print_text(file, ": ", database_text(row, GROUP_STATE));
	if (sqlite3_column_int(row, GROUP_IS_STALE))
		fprintf(file, "; this stack is %.0f s old",
			sqlite3_column_double(row, GROUP_AGE) / 1e9);
	putc('\n', file);
	if (sqlite3_column_type(row, GROUP_CALL) != SQLITE_NULL) {
		print_text(file, "    in ", database_text(row, GROUP_CALL));
		putc('\n', file);
	}
	if (stack)
		print_frames(file, stack);
	else
		fputs("    no stack\n", file);
}

static int print_groups(sqlite3 *db, FILE *file, struct frames *frames)
{
	AUTO_FINALIZE sqlite3_stmt *groups = database_prepare(db, stacks_modules->sql);
	AUTO_FINALIZE sqlite3_stmt *reasons =
		database_prepare(db, module_named(stacks_modules, "reasons")->sql);
	int found;

	for (int count = 0; (found = database_step(groups)) > 0; count++) {
		fputs(count ? "\n" : "", file);
		print_group(file, groups, frames);
	}
	while (found >= 0 && (found = database_step(reasons)) > 0) {
		print_text(file, "\nNote: ", database_text(reasons, 0));
		putc('\n', file);
	}
	return found;
}

int status_print_stacks(sqlite3 *db, struct printer *printer)
{
	struct frames frames = {.db = db};

	frames_register(db);
	sqlite3_create_function(db, "rank_list", 1, SQLITE_UTF8, NULL, NULL, add_rank, give_ranks);
	sqlite3_create_function(db, "called_function", 2, SQLITE_UTF8, &frames, called_function,
				NULL, NULL);

	int result = printer->format == PRINT_TABLE ? print_groups(db, printer->file, &frames)
						    : query_print(db, stacks_modules->sql, printer);

	frames_free(&frames);
	return result;
}
