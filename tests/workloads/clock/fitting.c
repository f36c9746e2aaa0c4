/* Makes merge's clock alignment a shared library, so that simulations can call it from Python. */
#include "tracer/base/failure.h"
#include "tracer/clock/alignment.h"
#include "tracer/clock/domain.h"

typedef void (*any_function)(void);

/* One function of each object file that the linker must take from the archive. */
const any_function wanted[] = {
	(any_function)alignment_new,
	(any_function)clock_domain_id,
	(any_function)failure_message,
};
