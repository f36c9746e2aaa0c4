/* Names a place in the code: its function by the symbol table, and its file, line and inlined
 * calls by libdw, if this machine has that. One thread uses it. */
#pragma once

#include "tracer/symbols/objects.h"

/* Its texts belong to the object. */
struct source_frame {
	const char *symbol; /* NULL if there is none */
	const char *file;   /* NULL if unknown */
	int line;	    /* 0 if unknown */
	bool is_inlined;
};

typedef void frame_taker(const struct source_frame *frame, void *argument);

/* Calls `take` for the function around a place and then for each call inlined there, outermost
 * first. Returns false, without a call, if the file that was mapped cannot be read. */
bool symbols_describe(struct place place, frame_taker *take, void *argument);

typedef void symbol_taker(const char *name, const Elf64_Sym *symbol, void *argument);

/* Those of the file's own table of a type, SHT_DYNSYM or SHT_SYMTAB. Any thread may call this. */
void symbols_visit(const struct object *object, uint32_t type, symbol_taker *take, void *argument);

/* Without this, the libraries that are not the program's own get no files and lines: unpacking the
 * C library's takes longer than all else that is done for a short run. */
void symbols_want_all_lines(void);

/* Demangled, and without a version or the suffix of a compiler's clone. The caller frees it. */
char *symbol_readable(const char *symbol);

/* What the user should be told, once, of what symbols_describe() could not find out. Returns the
 * code for `diagnostics` and a message that the caller frees, or NULL if there is no news. */
const char *symbols_complaint(struct object *object, char **message);
