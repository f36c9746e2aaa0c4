/* Makes one library's functions lead to a collector's wrappers: see intercept.h. All of this runs
 * within dl_iterate_phdr(), whose lock keeps other threads out and the objects loaded. */
#pragma once

#include "collectors/core/intercept.h"

enum {
	REDIRECT_UNWANTED = -1,
	REDIRECT_NO_COPY = -2,
	REDIRECT_REFUSED = -3, /* by mprotect() */
};

/* Whether the library defines names that are wanted, and that do not lead to wrappers yet. */
bool redirect_is_wanted(const struct interception *interception, const struct object *library);

/* Changes the library's symbols, for all later lookups. Returns its copy, or one of the above. */
int redirect_symbols(const struct interception *interception, const struct object *library);

/* Changes what `user` had bound to the library by then. Returns false if that is refused. */
bool redirect_references(const struct interception *interception, int copy,
			 const struct object *library, const struct object *user);

/* Frees the copies of libraries that were unloaded. */
void redirect_forget_unloaded(const struct interception *interception);
