/* What the tracer knows of each source. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/sources.h"

#define DEFAULT_SOURCES                                                                            \
	(SOURCE_BIT(SOURCE_CUDA) | SOURCE_BIT(SOURCE_OPENACC) | SOURCE_BIT(SOURCE_MPI) |           \
	 SOURCE_BIT(SOURCE_NVTX))

/* With a source's name after it, the code of the diagnostic that says why it is empty. */
#define EMPTY_SOURCE_CODE "empty-"

struct source_info {
	const char *name;
	const char *library;  /* NULL if this version has no collector for it */
	const char *variable; /* through which the source's own runtime loads the library */
	bool preloaded;
	const char *why_empty; /* what can make it record nothing while capture is on */
};

extern const struct source_info source_table[SOURCE_COUNT];

/* Reads a list such as "cuda,mpi" into a set of SOURCE_BIT()s. Warns of a name that only nsys
 * knows, and fails on any other. */
int sources_parse(const char *list, uint32_t *sources);

/* The list for a set, or "none". The caller frees it. */
char *sources_format(uint32_t sources);
