/* Makes a copy of a running task's log that ends at the instant of a `trace snapshot`.
 *
 * The copy has the events that had begun by then, with their ends as far as the log has them. It
 * reads like the log of a task whose recording was stopped at that instant.
 */
#pragma once

#include <stdint.h>

enum cut_result {
	CUT_FAILED = -1, /* with errno */
	CUT_DONE,
	CUT_TOO_SOON,	  /* the recorder has not yet marked the instant */
	CUT_TASK_IS_OVER, /* it never will */
};

/* `order` is the snapshot's number. Writes only if it returns CUT_DONE or CUT_FAILED. */
enum cut_result log_cut(int from, int to, uint64_t order);
