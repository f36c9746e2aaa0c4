/* For our threads that work in rounds beside the program. On a full node each round takes a core
 * from a rank, and ranks in lockstep all wait for that one. So the rounds of all tasks come at the
 * same moments (ns_to_next_beat()), and cost one pause together, provided that each starts on time
 * and has a core to itself. These functions see to that. */
#pragma once

#include <stdbool.h>

/* Has the kernel run the calling thread, and those that it starts, as soon as they wake. Since
 * Linux 6.6 they would otherwise wait up to 3 ms for the rank's turn to end. Their share stays the
 * same. */
void lockstep_wake_promptly(void);

/* True once a second, for the thread that is to call lockstep_set_home(). */
bool lockstep_home_is_due(void);

/* Names the core on which this task's program runs; -1 if that is unknown. */
void lockstep_set_home(int core);

/* For each thread, after a round. The kernel wakes a thread on a core that is idle, and else where
 * it last ran, which may be where another task's threads run too. So while the node has no idle
 * core, this moves the thread home. It stays free to leave. */
void lockstep_go_home(void);
