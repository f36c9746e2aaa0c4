/* What the framework looks for in the library that PHASES_TOOL names. */
#include "entry.h"

EXPORTED uint64_t phase_begin(const char *name, int iteration)
{
	return trace_phases_begin(name, iteration);
}

EXPORTED void phase_end(uint64_t phase)
{
	trace_phases_end(phase);
}
