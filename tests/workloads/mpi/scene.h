/* A scene runs on a copy of the world that has its name, by which a test finds its calls. */
#pragma once

#include <mpi.h>
#include <stddef.h>

#define PLAY(scene) play(#scene, scene)

static int rank;
static int sent[1024];
static int received[1024];

static void play(const char *name, void (*scene)(MPI_Comm comm))
{
	MPI_Comm comm;

	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Comm_set_name(comm, name);
	scene(comm);
	MPI_Comm_free(&comm);
	MPI_Barrier(MPI_COMM_WORLD);
}
