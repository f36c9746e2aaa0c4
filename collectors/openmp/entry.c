/* What a runtime with OMPT looks for in the library that OMP_TOOL_LIBRARIES names. */
#include "collectors/openmp/entry.h"

EXPORTED struct tool *ompt_start_tool(unsigned version, const char *runtime)
{
	(void)version;
	(void)runtime;
	return trace_openmp_tool();
}
