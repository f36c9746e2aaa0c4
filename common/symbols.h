/* Fills tables of function pointers from a library that was loaded at run time. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

/* Sets `pointer`, and is true if the library has the symbol. */
#define SYMBOL_FIND(pointer, library, name) ((*(void **)&(pointer) = dlsym(library, name)) != NULL)

/* Expands first, since NVIDIA's headers map some names to versioned ones. */
#define SYMBOL_NAME(name) SYMBOL_QUOTED(name)
#define SYMBOL_QUOTED(name) #name
#define SYMBOL_DECLARE(name) __typeof__(name) *name;
