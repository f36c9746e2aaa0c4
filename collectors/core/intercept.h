/* How a collector gets the calls to a library's functions.
 *
 * It does not export their names, or a program that asks whether the library is there would be
 * told yes. It lists them. Once a library that defines some is loaded, and before any constructor
 * runs, the core makes that library's own symbols point at the wrappers. So the loader gives out a
 * wrapper exactly where it would have given out the function: for a call, a weak reference or
 * dlsym(), from any handle or scope. A call costs what it would with a preloaded wrapper.
 *
 * A wrapper stands for one definition, its target. A process can have several: each of Python's
 * wheels may bring its own OpenMP. So there are several copies of the wrappers, and each library
 * takes the first copy that is free for all its names.
 */
#pragma once

#include "collectors/core/collector.h"
#include "collectors/core/object.h"

enum {
	COPY_NONE = -1,
};

struct interception {
	enum source source;
	size_t name_count;
	int copy_count;
	const char *const *names;
	/* [copy][name]. Where it is NULL, the target is only looked up. */
	void *const *wrappers;
	/* [copy][name]. The core sets a target before its wrapper can be called. */
	void *_Atomic *targets;
	/* [name]. Room for the core. */
	uint32_t *hashes;

	/* These are optional, and may run before any constructor, with the loader locked. */

	/* The first copy that a library with some of the names may take, or COPY_NONE. */
	int (*first_copy)(const struct object *library);
	/* Says that a library was unloaded, and its targets are NULL again. */
	void (*unloaded)(void);
};

/* The first fields of a `struct interception`, from arrays. */
#define INTERCEPTION_OF(of_source, name_array, wrapper_array, target_array)                        \
	.source = (of_source), .name_count = sizeof(name_array) / sizeof(*(name_array)),           \
	.copy_count = sizeof(wrapper_array) / sizeof(*(wrapper_array)), .names = (name_array),     \
	.wrappers = (void *const *)(wrapper_array), .targets = (void *_Atomic *)(target_array),    \
	.hashes = (uint32_t[sizeof(name_array) / sizeof(*(name_array))])                           \
	{                                                                                          \
		0                                                                                  \
	}

/* Lists a collector's interceptions, by their addresses. The core finds the list by its name. */
#define INTERCEPT(...)                                                                             \
	EXPORTED const struct interception *const trace_interceptions[] = {__VA_ARGS__, NULL}

/* Calls X(copy, ...) for so many copies. */
#define COPIES_2(X, ...) X(0, __VA_ARGS__) X(1, __VA_ARGS__)
#define COPIES_4(X, ...) COPIES_2(X, __VA_ARGS__) X(2, __VA_ARGS__) X(3, __VA_ARGS__)
/* clang-format off */
#define COPIES_16(X, ...) COPIES_4(X, __VA_ARGS__) \
	X(4, __VA_ARGS__) X(5, __VA_ARGS__) X(6, __VA_ARGS__) X(7, __VA_ARGS__) \
	X(8, __VA_ARGS__) X(9, __VA_ARGS__) X(10, __VA_ARGS__) X(11, __VA_ARGS__) \
	X(12, __VA_ARGS__) X(13, __VA_ARGS__) X(14, __VA_ARGS__) X(15, __VA_ARGS__)
/* clang-format on */
