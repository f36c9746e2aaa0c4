/* For the processes of ours that stand beside the program. */
#pragma once

/* Closes all but standard error and these two; -1 is none. Whoever waits for the program to close
 * a pipe must not wait for us too. */
void close_descriptors(int kept, int also_kept);

/* The task is often bound to one core, which is the program's. */
void use_any_core(void);

/* Does both, and leaves the program's signals and process group. */
void detach_from_program(int kept_descriptor);
