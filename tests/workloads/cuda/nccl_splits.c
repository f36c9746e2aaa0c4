/* Four ranks of pretend_nccl.c, a process each, make communicators in every way. Each
 * communicator has a number, and its members reduce that many bytes in it. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pretend_nccl.h"

int start(void);

static struct config non_blocking;

static void use(struct comm *comm, int number)
{
	if (comm)
		ncclAllReduce(NULL, NULL, (size_t)number, 0, 0, comm, NULL);
}

/* The handle's place is gone by the time that the communicator is used. */
static struct comm *split_and_wait(struct comm *parent, int color)
{
	struct comm **place =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int state = ncclCommSplit(parent, color, 0, place, &non_blocking);

	while (state == IN_PROGRESS)
		ncclCommGetAsyncError(parent, &state);

	struct comm *made = *place;

	munmap(place, 4096);
	return made;
}

static void shrink(struct comm *world, int rank, int excluded, int number)
{
	struct comm *rest = NULL;

	if (rank != excluded)
		ncclCommShrink(world, &excluded, 1, &rest, NULL, 0);
	use(rest, number);
}

static void be_rank(int rank)
{
	struct comm *world, *half, *most, *all;

	start();
	ncclCommInitRank(&world, 4, (struct unique_id){"world"}, rank);
	ncclGroupStart();
	use(world, 999);
	ncclGroupSimulateEnd(NULL);
	use(world, 1);

	ncclGroupStart();
	ncclCommSplit(world, rank % 2, 0, &half, NULL);
	ncclCommSplit(world, rank ? 0 : NOCOLOR, 0, &most, NULL);
	ncclGroupEnd();
	use(split_and_wait(half, 0), 40 + rank % 2);
	use(half, 20 + rank % 2);
	use(most, 30);
	ncclCommDestroy(half);

	ncclCommSplit(world, 0, 0, &all, &non_blocking);
	finish_in_background();
	use(all, 50);

	shrink(world, rank, 1, 60);
	shrink(world, rank, 2, 70);
	shrink(world, rank, 2, 80);
	ncclCommSplit(world, 0, 0, &all, NULL);
	use(all, 90);
}

int main(void)
{
	int status = 0;

	for (int rank = 0; rank < 4 && status == 0; rank++) {
		if (fork() == 0) {
			be_rank(rank);
			return 0;
		}
		wait(&status);
	}
	return status != 0;
}
