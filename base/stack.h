/* The tracer's own processes need more stack than `ulimit -s` may give. They cannot raise the
 * limit: a hard one forbids it, and the traced program must inherit the user's. */
#pragma once

/* Calls `run`, on a stack of our own if the limit is low, and makes later threads' large enough. */
int run_with_enough_stack(int (*run)(int argc, char *argv[]), int argc, char *argv[]);
