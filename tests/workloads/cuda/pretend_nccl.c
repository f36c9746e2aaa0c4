/* Stands in for NCCL, on top of pretend_cuda.c. As in NCCL 2.30, a split's handle is NULL until
 * its group ends or its background work is done, and a simulated group launches nothing. */
#include "pretend_nccl.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(misc-unused-parameters): the signatures are NVIDIA's. */

void launch(const char *kernel);
void run(const char *kernel, int device, int offset_ns, int duration_ns);

struct comm {
	int state;
};

static struct {
	struct comm *parent;
	struct comm **place;
} splits[4];
static int split_count, depth, queued;

void finish_in_background(void)
{
	for (; split_count; split_count--) {
		*splits[split_count - 1].place = calloc(1, sizeof(struct comm));
		splits[split_count - 1].parent->state = 0;
	}
}

static int end_group(int launches)
{
	if (--depth)
		return 0;
	finish_in_background();
	if (launches && queued) {
		launch("ncclDevKernel");
		run("ncclDevKernel", 0, 0, 5000);
	}
	queued = 0;
	return 0;
}

static int make_child(struct comm *parent, int color, struct comm **comm, struct config *config)
{
	*comm = NULL;
	if (color == NOCOLOR)
		return 0;
	splits[split_count].parent = parent;
	splits[split_count++].place = comm;
	if (config && !config->is_blocking)
		return parent->state = IN_PROGRESS;
	depth++;
	return end_group(1);
}

int ncclCommInitRank(struct comm **comm, int size, struct unique_id id, int rank)
{
	*comm = calloc(1, sizeof(**comm));
	return 0;
}

int ncclCommSplit(struct comm *parent, int color, int key, struct comm **comm,
		  struct config *config)
{
	return make_child(parent, color, comm, config);
}

int ncclCommShrink(struct comm *parent, int *excluded, int count, struct comm **comm,
		   struct config *config, int flags)
{
	return make_child(parent, 0, comm, config);
}

int ncclCommGetAsyncError(struct comm *comm, int *state)
{
	finish_in_background();
	*state = comm->state;
	return 0;
}

/* NCCL takes a question to a busy communicator for an error of the program's. */
int ncclCommCount(struct comm *comm, int *size)
{
	if (comm->state)
		abort();
	*size = 1;
	return 0;
}

int ncclCommUserRank(struct comm *comm, int *rank)
{
	*rank = 0;
	return 0;
}

int ncclCommDestroy(struct comm *comm)
{
	free(comm);
	return 0;
}

int ncclGetVersion(int *version)
{
	*version = 23007;
	return 0;
}

/* The name of the profiler plug-in that NCCL would take, or NULL. */
const char *find_profiler(void)
{
	void *library = dlopen(getenv("NCCL_PROFILER_PLUGIN") ?: "libnccl-profiler.so", RTLD_NOW);
	const char **profiler = NULL;
	char name[32];

	for (int version = 6; library && !profiler && version; version--) {
		snprintf(name, sizeof(name), "ncclProfiler_v%d", version);
		profiler = dlsym(library, name);
	}
	return profiler ? *profiler : NULL;
}

int ncclGroupStart(void)
{
	depth++;
	return 0;
}

int ncclGroupEnd(void)
{
	return end_group(1);
}

int ncclGroupSimulateEnd(void *estimate)
{
	return end_group(0);
}

int ncclAllReduce(void *from, void *to, size_t count, int type, int op, struct comm *comm,
		  void *stream)
{
	depth++;
	queued++;
	return end_group(1);
}

int ncclRecv(void *to, size_t count, int type, int peer, struct comm *comm, void *stream)
{
	depth++;
	queued++;
	return end_group(1);
}

/* NOLINTEND(misc-unused-parameters) */
