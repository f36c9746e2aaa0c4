/* Makes merge's clock alignment a shared library, so that simulations can call it from Python. */
#include "base/failure.h"
#include "report/clock/alignment.h"
#include "report/clock/domain.h"

typedef void (*any_function)(void);

/* One function of each object file that the linker must take from the archive. */
const any_function wanted[] = {
	(any_function)alignment_new,
	(any_function)clock_domain_id,
	(any_function)failure_message,
};

int64_t place(struct alignment *alignment, int input, int64_t time)
{
	struct clock_map map = alignment_clock(alignment, input);

	return clock_map_time(&map, time);
}

void add_message(struct alignment *alignment, int sender, int64_t sent, int receiver,
		 int64_t received)
{
	struct clock_map from = alignment_clock(alignment, sender);
	struct clock_map to = alignment_clock(alignment, receiver);

	alignment_add_message(alignment, clock_map_moment(&from, sent),
			      clock_map_moment(&to, received));
}
