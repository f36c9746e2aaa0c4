/* One line on standard error that says what a long command is at. It shows only on a terminal, and
 * only once the work has taken half a second. One thread drives it. */
#pragma once

#include <stdint.h>

/* Starts a step, such as "merging", in place of the one before. `what` must outlive the step. With
 * a `total` of 0, the line has only the time taken. */
void progress_step(const char *what, int64_t total);

/* Cheap enough to call for each event. */
void progress_advance(int64_t amount);

/* Any thread may ask, with or without a terminal. The percentage is -1 if the step has no total. */
const char *progress_now(int *percent);

/* Takes the line away. */
void progress_end(void);

/* Clears the line for a message; it comes back by itself. */
void progress_wipe(void);
