/* The same loop on all ranks at once. */
#pragma once

#include <mpi.h>

#include "loop.h"

static int rank;

/* A rank that waits in a barrier keeps its core busy. */
static inline int time_ranks(int argc, char *argv[], void (*round)(void), long events_a_round)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Barrier(MPI_COMM_WORLD);
	time_loop(argc, argv, round, events_a_round);
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}
