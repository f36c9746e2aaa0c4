/* The sources of events that `-t` names. Each declares itself in its records.def, from which
 * `enum source` is generated. Logs hold those numbers. */
#pragma once

#include "source_list.h"

/* In place of a source, in a note that explains the silence of all. No source has this number. */
enum {
	EVERY_SOURCE = 7
};

#define SOURCE_BIT(source) (1U << (source))
