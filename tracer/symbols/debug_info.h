/* The one part that needs libdw. It is a module that is loaded at run time, so that a node without
 * libdw still gets the names of functions. */
#pragma once

#include "tracer/symbols/symbols.h"

#define DEBUG_INFO_MODULE "trace-debug-info.so"

struct debug_reader {
	/* Also gives the symbols, among them those of a separate debug file. NULL on failure. */
	struct debug_info *(*open)(const struct object *object, bool wants_lines,
				   void (*take)(const char *name, const Elf64_Sym *symbol,
						void *argument),
				   void *argument);
	/* As symbols_describe(), for a place in the function `symbol`. */
	void (*describe)(struct debug_info *info, uint64_t address, const char *symbol,
			 frame_taker *take, void *argument);
};

extern const struct debug_reader debug_reader;
