/* What the tracer knows of each source. */
#pragma once

#include <stdint.h>

#include "common/sources.h"

/* With a source's name after it, the code of the diagnostic that says why it is empty. */
#define EMPTY_SOURCE_CODE "empty-"

struct source_info {
	const char *name;
	const char *library; /* which is preloaded */
	/* Through which the source's own runtime loads libtrace-NAME-entry.so, or NULL. */
	const char *variable;
	const char *why_empty;	    /* what can make it record nothing while capture is on */
	const char **event_sources; /* the values of `source` that its events have, and a NULL */
};

/* A number that is not in ALL_SOURCES has an entry of NULLs. */
extern const struct source_info source_table[SOURCE_COUNT];

/* The source whose events have this `source`, such as SOURCE_CUDA for "gpu"; else -1. */
int source_of_events(const char *event_source);

/* Reads a list such as "cuda,mpi" into a set of SOURCE_BIT()s. Warns of a name that only nsys
 * knows, and fails on any other. */
int sources_parse(const char *list, uint32_t *sources);

/* The list for a set, or "none". The caller frees it. */
char *sources_format(uint32_t sources);
