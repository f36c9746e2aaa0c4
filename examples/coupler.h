/* What the two programs of the coupled example share. Their work is sleep, so that a small machine
 * can stand for one with a core for each rank. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum {
	STEPS = 200,
};

struct model {
	MPI_Comm comm; /* the ranks of this program */
	int rank;
	int size;
	int partner; /* the other program's first rank, in MPI_COMM_WORLD */
};

/* The ocean's ranks come first. */
static inline struct model model_start(void)
{
	struct model model;
	int *program, has_program, world_rank;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
	MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &has_program);
	MPI_Comm_split(MPI_COMM_WORLD, *program, 0, &model.comm);
	MPI_Comm_rank(model.comm, &model.rank);
	MPI_Comm_size(model.comm, &model.size);
	model.partner = *program == 0 ? model.size : 0;
	return model;
}

/* Gives the other program the sum of a field, and returns its own. */
static inline double couple(struct model model, double field)
{
	double sum = 0, other = 0;

	MPI_Reduce(&field, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, model.comm);
	if (model.rank == 0)
		MPI_Sendrecv(&sum, 1, MPI_DOUBLE, model.partner, 0, &other, 1, MPI_DOUBLE,
			     model.partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Bcast(&other, 1, MPI_DOUBLE, 0, model.comm);
	return other;
}
