/* A user's profiler plug-in, in version 4 of NCCL's interface, that only says that it is used. With
 * IS_NETWORK it is also a network plug-in, as far as its names go. */
#include <stdio.h>

static int init(void **context, int *events)
{
	*context = NULL;
	*events = 0;
	puts("the user's plug-in");
	return 0;
}

static int ignore(void)
{
	return 0;
}

const struct {
	const char *name;
	int (*init)(void **context, int *events);
	int (*others[4])(void);
} ncclProfiler_v4 = {"own", init, {ignore, ignore, ignore, ignore}};

#ifdef IS_NETWORK
const char *const ncclNetPlugin_v10 = "own";
#endif
