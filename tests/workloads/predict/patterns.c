/* MPI programs whose work is sleep, so that two cores can stand for many. The first argument names
 * the pattern, and the others are settings, NAME=NUMBER. Times are in milliseconds for each step.
 * With tell=1, each rank prints the nanoseconds that it spent in `solve`. */
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <stdbool.h>

#include "../scenes.h"

#define APART __attribute__((noipa, optimize("no-optimize-sibling-calls")))

static char **settings;
static int rank, size, steps;
static double solved_s;

static double setting(const char *name, double otherwise)
{
	for (char **each = settings; *each; each++)
		if (strncmp(*each, name, strlen(name)) == 0 && (*each)[strlen(name)] == '=')
			otherwise = atof(*each + strlen(name) + 1);
	return otherwise;
}

static double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

APART static void work(double ms)
{
	long ns = (long)(ms * 1e6);

	if (ns > 0)
		nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

APART static void solve(double ms)
{
	solved_s -= now_s();
	work(ms);
	solved_s += now_s();
}

APART static void assemble(double ms)
{
	work(ms);
}

APART static void write_output(double ms)
{
	nvtxRangePushA("output");
	work(ms);
	nvtxRangePop();
}

static void reduce(MPI_Comm comm)
{
	double sum = 0;

	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
}

static void exchange(int to, int from)
{
	static char out[1 << 22], in[1 << 22];
	int bytes = (int)setting("bytes", 8);

	MPI_Sendrecv(out, bytes, MPI_BYTE, to, 0, in, bytes, MPI_BYTE, from, 0, MPI_COMM_WORLD,
		     MPI_STATUS_IGNORE);
}

/* Rank 1 has `heavy` times the others' share of `solve`, or each rank in turn if that `moves`. Rank
 * 0 writes in every fifth step. */
static void stencil(void)
{
	double heavy = setting("heavy", 1);

	for (int step = 0; step < steps; step++) {
		bool is_heavy = rank == (1 + step * (int)setting("moves", 0)) % size;

		assemble(setting("assemble", 0));
		solve(setting("solve", 0) * size * (is_heavy ? heavy : 1) / (size - 1 + heavy));
		exchange((rank + 1) % size, (rank + size - 1) % size);
		if (rank == 0 && step % 5 == 0)
			write_output(setting("output", 0));
		reduce(MPI_COMM_WORLD);
	}
}

/* Data flows from rank to rank. Rank 1 assembles, and the others solve. */
static void pipeline(void)
{
	for (int step = 0; step < steps; step++) {
		if (rank > 0)
			MPI_Recv(NULL, 0, MPI_BYTE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		if (rank == 1)
			assemble(setting("assemble", 0));
		else
			solve(setting("solve", 0));
		if (rank + 1 < size)
			MPI_Send(NULL, 0, MPI_BYTE, rank + 1, 0, MPI_COMM_WORLD);
	}
}

/* Two ranks take turns. */
static void ping_pong(void)
{
	static char data[1 << 22];
	int bytes = (int)setting("bytes", 8);

	for (int turn = 0; turn < 2 * steps; turn++) {
		if (turn % 2 == rank) {
			solve(setting("solve", 0));
			MPI_Send(data, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
		} else {
			MPI_Recv(data, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD,
				 MPI_STATUS_IGNORE);
		}
	}
}

/* The ranks below `solvers` solve, and the others assemble beside them. */
static void two_groups(void)
{
	int solvers = (int)setting("solvers", 1);
	MPI_Comm group;

	MPI_Comm_split(MPI_COMM_WORLD, rank < solvers, 0, &group);
	for (int step = 0; step < steps; step++) {
		if (rank < solvers)
			solve(setting("solve", 0) / solvers);
		else
			assemble(setting("assemble", 0) / (size - solvers));
		reduce(group);
		reduce(MPI_COMM_WORLD);
	}
}

/* Three programs, in this order: the ocean runs beside the air and the ice, which take turns. Each
 * has a `serial` part, which its first rank does, and a `parallel` one. */
static void coupled(void)
{
	enum {
		OCEAN,
		AIR,
		ICE,
		PARTS
	};
	int *part, found, firsts[PARTS], own_rank, own_size;
	MPI_Comm own;

	MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &part, &found);
	MPI_Comm_split(MPI_COMM_WORLD, *part, 0, &own);
	MPI_Comm_rank(own, &own_rank);
	MPI_Comm_size(own, &own_size);
	for (int each = 0; each < PARTS; each++)
		firsts[each] = each == *part ? rank : size;
	MPI_Allreduce(MPI_IN_PLACE, firsts, PARTS, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
	for (int step = 0; step < steps; step++) {
		if (rank == firsts[ICE])
			MPI_Recv(NULL, 0, MPI_BYTE, firsts[AIR], 0, MPI_COMM_WORLD,
				 MPI_STATUS_IGNORE);
		if (own_rank == 0)
			assemble(setting("serial", 0));
		MPI_Bcast(&found, 1, MPI_INT, 0, own);
		solve(setting("parallel", 0) / own_size);
		reduce(own);
		if (rank == firsts[AIR])
			MPI_Send(NULL, 0, MPI_BYTE, firsts[ICE], 0, MPI_COMM_WORLD);
		reduce(MPI_COMM_WORLD);
	}
}

int main(int argc, char *argv[])
{
	static const struct scene scenes[] = {
		{"stencil", stencil},	    {"pipeline", pipeline}, {"ping-pong", ping_pong},
		{"two-groups", two_groups}, {"coupled", coupled},
	};

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	settings = argv;
	steps = (int)setting("steps", 40);

	int status = PLAY_SCENE(argc, argv, scenes);

	if (setting("tell", 0))
		printf("%.0f\n", solved_s * 1e9);
	MPI_Finalize();
	return status;
}
