/* Scenes of collectives, communicators, windows and files, for four ranks. */
#include "scene.h"

static void collectives(MPI_Comm comm)
{
	int counts[] = {1, 2, 3, 4};
	int places[] = {0, 10, 20, 30};
	int own[] = {rank + 1, rank + 1, rank + 1, rank + 1};
	MPI_Request request;

	MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, received, 2, MPI_INT, comm);
	MPI_Gather(sent, 3, MPI_INT, received, 3, rank == 1 ? MPI_INT : MPI_DATATYPE_NULL, 1, comm);
	if (rank == 3)
		MPI_Scatterv(sent, counts, places, MPI_INT, MPI_IN_PLACE, -7, MPI_DATATYPE_NULL, 3,
			     comm);
	else
		MPI_Scatterv(NULL, NULL, NULL, MPI_DATATYPE_NULL, received, rank + 1, MPI_INT, 3,
			     comm);
	MPI_Bcast(sent, 5, MPI_DOUBLE, 2, comm);
	MPI_Reduce(rank ? sent : MPI_IN_PLACE, received, 6, MPI_INT, MPI_SUM, 0, comm);
	MPI_Alltoallv(sent, counts, places, MPI_INT, received, own, places, MPI_INT, comm);
	MPI_Reduce_scatter(sent, received, counts, MPI_INT, MPI_SUM, comm);
	MPI_Iallreduce(sent, received, 7, MPI_INT, MPI_SUM, comm, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void name_and_use(MPI_Comm *comm, const char *name)
{
	MPI_Comm_set_name(*comm, name);
	MPI_Barrier(*comm);
}

static void communicators(MPI_Comm comm)
{
	MPI_Comm half, inter, copy, merged, line, some;
	MPI_Group group, chosen;
	MPI_Request request;

	MPI_Comm_split(comm, rank % 2, -rank, &half);
	name_and_use(&half, rank % 2 ? "odd" : "even");
	MPI_Intercomm_create(half, 0, comm, 3 - rank % 2, 1, &inter);
	name_and_use(&inter, "inter");
	MPI_Bcast(sent, 1, MPI_INT, rank == 0 ? MPI_ROOT : rank == 2 ? MPI_PROC_NULL : 1, inter);
	MPI_Comm_idup(inter, &copy, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	name_and_use(&copy, "copy");
	MPI_Intercomm_merge(copy, rank % 2, &merged);
	name_and_use(&merged, "merged");
	MPI_Cart_create(comm, 1, (int[]){4}, (int[]){0}, 0, &line);
	name_and_use(&line, "line");
	MPI_Neighbor_alltoall(sent, 2, MPI_INT, received, 2, MPI_INT, line);
	MPI_Comm_group(comm, &group);
	MPI_Group_incl(group, 2, (int[]){3, 0}, &chosen);
	for (int turn = 0; turn < 2 && rank % 3 == 0; turn++) {
		MPI_Comm_create_group(comm, chosen, 0, &some);
		name_and_use(&some, turn ? "some again" : "some");
		MPI_Comm_free(&some);
	}
}

static void one_sided(MPI_Comm comm)
{
	int next = (rank + 1) % 4;
	MPI_Win window;
	int *memory;

	MPI_Win_allocate(400, 4, MPI_INFO_NULL, comm, &memory, &window);
	MPI_Win_fence(0, window);
	MPI_Put(sent, 3, MPI_INT, next, 0, 3, MPI_INT, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, window);
	MPI_Get(received, 5, MPI_INT, 2, 0, 5, MPI_INT, window);
	MPI_Fetch_and_op(sent, &received[8], MPI_INT, 2, 50, MPI_NO_OP, window);
	MPI_Win_unlock(2, window);
	MPI_Win_free(&window);
}

static void files(MPI_Comm comm)
{
	MPI_Request request;
	MPI_File file;

	MPI_File_open(comm, "it's data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
	MPI_File_write_at_all(file, 40L * rank, sent, 10, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_sync(file);
	MPI_Barrier(comm);
	MPI_File_read_at(file, 100, received, 100, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_iread(file, received, 2, MPI_INT, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_File_close(&file);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	PLAY(collectives);
	PLAY(communicators);
	PLAY(one_sided);
	PLAY(files);
	return MPI_Finalize();
}
