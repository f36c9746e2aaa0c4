/* The collector of phases. The framework calls it on the program's own threads. */
#include "entry.h"
#include "record_writers.h"

uint64_t trace_phases_begin(const char *name, int iteration)
{
	if (!trace_core_wants(SOURCE_PHASES))
		return 0;
	return record_phase(TEXT(name), (struct record_phase){iteration});
}

void trace_phases_end(uint64_t phase)
{
	event_end(phase);
}
