/* What the runtime looks for in the library that ACC_PROFLIB names. */
#include "collectors/openacc/entry.h"

EXPORTED void acc_register_library(acc_registrar *add, acc_registrar *remove, void *lookup)
{
	(void)remove;
	(void)lookup;
	trace_openacc_register(add);
}
