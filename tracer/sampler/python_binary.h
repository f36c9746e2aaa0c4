/* Finds CPython in an executable or library, which may have no names but the exported ones. */
#pragma once

#include "tracer/symbols/objects.h"

enum python_function {
	NOT_THE_INTERPRETERS,
	PYTHON_PLUMBING, /* any other of the interpreter's own */
	PYTHON_EVALUATES,
	PYTHON_COLLECTS_GARBAGE,
};

bool python_is_in(struct object *object);

enum python_function python_function_at(struct place place);

/* The address of an exported symbol within the file, or 0. */
uint64_t python_symbol(const struct object *object, const char *name);
