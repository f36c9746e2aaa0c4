/* What a report's stacks mean: whose code each is in, and which frame to name to a user.
 * docs/call-paths.md has the rules, and the same as functions of SQL. */
#pragma once

#include "base/frame_owner.h"
#include "base/map.h"
#include "report/store/database.h"

/* A stack, as its innermost frame. */
struct stack_frame {
	int64_t stack_id;
	const struct stack_frame *caller; /* NULL for the outermost */
	char *function;			  /* short, for display */
	char *file;			  /* NULL if unknown */
	int64_t line;			  /* 0 if unknown */
	char *object;			  /* NULL if it has none */
	/* Whatever MPI or CUDA calls, libc included, is theirs, until they call the program back.
	 */
	enum frame_owner owner;
	/* The innermost frame of the program's own that has a name, which may be this one. Failing
	 * that it is a package's, and failing that NULL. */
	const struct stack_frame *own;
};

/* Reads stacks as they are asked for. Set `db`, and leave the rest 0. */
struct frames {
	sqlite3 *db;
	struct map by_id;
};

/* NULL if the report has no such stack. It lasts until frames_free(). */
const struct stack_frame *frames_find(struct frames *frames, int64_t stack_id);

/* The stack's `own` frame, or NULL. */
const struct stack_frame *frames_own(struct frames *frames, int64_t stack_id);

void frames_free(struct frames *frames);

/* The frames that could be `own`, as `outer;...;inner`; "" if there are none. The caller frees it.
 */
char *stack_short_text(const struct stack_frame *stack);

/* Adds short_name(), own_frame(), stack_owner() and short_stack() to a connection. */
void frames_register(sqlite3 *db);
