/* Scenes of MPI 4, for two ranks. With an argument, it uses a session and never calls MPI_Init. */
#include <stdio.h>

#include "scene.h"

#if MPI_VERSION >= 4
static void large(MPI_Comm comm)
{
	MPI_Count counts[] = {1, 2};
	MPI_Aint places[] = {0, 10};
	MPI_Request request;

	MPI_Isendrecv_c(sent, 3, MPI_INT, 1 - rank, 4, received, 3, MPI_INT, 1 - rank, 4, comm,
			&request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Send_c(sent, 5000000000, MPI_CHAR, MPI_PROC_NULL, 0, comm);
	MPI_Allgatherv_c(sent, rank + 1, MPI_INT, received, counts, places, MPI_INT, comm);
}

static void partitioned(MPI_Comm comm)
{
	MPI_Request request;

	if (rank == 0)
		MPI_Psend_init(sent, 4, 2, MPI_INT, 1, 6, comm, MPI_INFO_NULL, &request);
	else
		MPI_Precv_init(received, 2, 4, MPI_INT, 0, 6, comm, MPI_INFO_NULL, &request);
	for (int turn = 0; turn < 2; turn++) {
		MPI_Start(&request);
		if (rank == 0)
			MPI_Pready_range(0, 3, request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	MPI_Request_free(&request);
}

static void persistent(MPI_Comm comm)
{
	MPI_Request request;

	MPI_Bcast_init(sent, 3, MPI_INT, 1, comm, MPI_INFO_NULL, &request);
	for (int turn = 0; turn < 3; turn++) {
		MPI_Start(&request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	MPI_Request_free(&request);
}

static int use_session(void)
{
	MPI_Session session;
	MPI_Group group;
	MPI_Comm comm;

	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
	MPI_Comm_create_from_group(group, "scene", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
	MPI_Comm_rank(comm, &rank);
	MPI_Sendrecv_replace(sent, 2, MPI_INT, 1 - rank, 3, 1 - rank, 3, comm, MPI_STATUS_IGNORE);
	MPI_Comm_free(&comm);
	MPI_Group_free(&group);
	return MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return use_session();
	MPI_Init(&argc, &argv);
	PLAY(large);
	PLAY(partitioned);
	PLAY(persistent);
	return MPI_Finalize();
}
#else
int main(void)
{
	return puts("no MPI 4") < 0;
}
#endif
