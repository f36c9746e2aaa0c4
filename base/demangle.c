#include "base/demangle.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

typedef char *demangler(const char *symbol, char *buffer, size_t *length, int *status);

/* Loaded on demand, so that a run without C++ names does not pay for the C++ library. */
char *demangle(const char *symbol)
{
	static demangler *function;
	static bool looked;

	if (strncmp(symbol, "_Z", 2) != 0)
		return NULL;
	if (!looked) {
		void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);

		*(void **)&function = library ? dlsym(library, "__cxa_demangle") : NULL;
		looked = true;
	}
	return function ? function(symbol, NULL, NULL, NULL) : NULL;
}
