/* Questions to the dynamic loader. All are slow, so their answers are kept in route.c. */
#pragma once

#include <stdbool.h>

/* dlsym(), except that the collector's own wrappers are not found. */
void *object_symbol(void *scope, const char *name);

/* The scope in which `caller` would have found `name` without the collector: RTLD_NEXT, or a
 * handle that stays open. NULL if there is none. */
void *object_scope(const char *name, const void *caller);

/* The file of the object that holds `address`; "" for none. */
const char *object_path(const void *address);
bool object_is_same(const void *address, const void *other);

/* Whether the object that holds `address` has a symbol, and whether it refers to one. */
bool object_defines(const void *address, const char *name);
bool object_imports(const void *address, const char *name);

/* Makes each weak reference null that only the collector's wrappers satisfy. Programs test such
 * references to learn whether there is an MPI, or whether it has a newer function. */
void objects_clear_weak_references(void);
