/* What NCCL looks for in a profiler plug-in. The loader asks a function for each of these names'
 * addresses, so that the choice can wait until NCCL has loaded its other plug-ins. */
#include "collectors/nccl/plugin.h"

typedef void any_function(void);

#define VERSION(number)                                                                            \
	__attribute__((used)) static any_function *resolve_##number(void)                          \
	{                                                                                          \
		return (any_function *)trace_nccl_profiler(number);                                \
	}                                                                                          \
	EXPORTED any_function ncclProfiler_v##number __attribute__((ifunc("resolve_" #number)));

VERSION(1)
VERSION(2)
VERSION(3)
VERSION(4)
VERSION(5)
VERSION(6)
VERSION(7)
VERSION(8)
VERSION(9)
