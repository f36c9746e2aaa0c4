/* Preloaded into a program that has no timers for its communication. At the end each rank writes
 * the file outside-RANK: its ns outside MPI since MPI_Init. */
#include <mpi.h>
#include <stdio.h>

static double began, inside;

#define TIMED(name, parameters, ...)                                                               \
	int MPI_##name parameters                                                                  \
	{                                                                                          \
		double start = PMPI_Wtime();                                                       \
		int result = PMPI_##name(__VA_ARGS__);                                             \
                                                                                                   \
		inside += PMPI_Wtime() - start;                                                    \
		return result;                                                                     \
	}

TIMED(Waitall, (int count, MPI_Request requests[], MPI_Status statuses[]), count, requests,
      statuses)
TIMED(Wait, (MPI_Request * request, MPI_Status *status), request, status)
TIMED(Probe, (int peer, int tag, MPI_Comm comm, MPI_Status *status), peer, tag, comm, status)
TIMED(Send, (const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm),
      data, count, type, peer, tag, comm)
TIMED(Recv,
      (void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
       MPI_Status *status),
      data, count, type, peer, tag, comm, status)
TIMED(Allreduce,
      (const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm), in, out,
      count, type, op, comm)
TIMED(Alltoall,
      (const void *in, int in_count, MPI_Datatype in_type, void *out, int out_count,
       MPI_Datatype out_type, MPI_Comm comm),
      in, in_count, in_type, out, out_count, out_type, comm)

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
	int result = PMPI_Init_thread(argc, argv, required, provided);

	began = PMPI_Wtime();
	return result;
}

int MPI_Finalize(void)
{
	double outside = PMPI_Wtime() - began - inside;
	char name[32];
	int rank;

	PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
	snprintf(name, sizeof(name), "outside-%d", rank);

	FILE *file = fopen(name, "w");

	fprintf(file, "%.0f\n", 1e9 * outside);
	fclose(file);
	return PMPI_Finalize();
}
