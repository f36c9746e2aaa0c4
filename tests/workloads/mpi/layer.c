/* A library that translates the standard ABI of MPI 5 into MPICH's, which it loads at its first
 * call. With -DFOREIGN, its ABI is its own and it loads MPICH at once, as MPItrampoline does. With
 * -DPROGRAM, a program for it, in which rank 0 sends rank 1 messages of 1 to 3 ints. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

typedef intptr_t handle;

enum {
	COMM_NULL = 0x100,
	COMM_WORLD = 0x101,
	TYPE_INT = 0x209,
	ANY_SOURCE = -1,
	ANY_TAG = -2,
};

struct status {
	int source, tag, error, bytes, unused[4];
};

#ifdef PROGRAM
int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(handle comm, int *rank);
int MPI_Send(void *data, int count, handle type, int peer, int tag, handle comm);
int MPI_Recv(void *data, int count, handle type, int peer, int tag, handle comm, struct status *);
int MPI_Finalize(void);

int main(void)
{
	int rank;
	int data[3] = {0};

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(COMM_WORLD, &rank);
	for (int count = 1; count <= 3; count++)
		if (rank == 0)
			MPI_Send((int[]){5, 6, 7}, count, TYPE_INT, 1, 10 + count, COMM_WORLD);
		else
			MPI_Recv(data, 3, TYPE_INT, ANY_SOURCE, ANY_TAG, COMM_WORLD, NULL);
	if (rank == 1)
		printf("%d %d %d\n", data[0], data[1], data[2]);
	return MPI_Finalize();
}
#else
enum {
	MPICH_WORLD = 0x44000000,
	MPICH_SELF = 0x44000001,
	MPICH_INT = 0x4c000405,
	MPICH_ANY_SOURCE = -2,
	MPICH_ANY_TAG = -1,
};

static void *mpich(void)
{
	return dlopen("libmpich.so.12", RTLD_LAZY | RTLD_DEEPBIND);
}

#define INNER(name) ((int (*)())dlsym(mpich(), "MPI_" #name))
#define COMM(comm) ((comm) == COMM_WORLD ? MPICH_WORLD : MPICH_SELF)
#define DEFINE(name, ...)                                                                          \
	int MPI_##name(__VA_ARGS__) __attribute__((weak, alias("PMPI_" #name)));                   \
	int PMPI_##name(__VA_ARGS__)
/* clang-format off */
#define FORWARD(name, arguments, ...) DEFINE(name, __VA_ARGS__) { return INNER(name) arguments; }

FORWARD(Init, (argc, argv), int *argc, char ***argv)
FORWARD(Initialized, (flag), int *flag)
FORWARD(Finalize, (), void)
FORWARD(Query_thread, (level), int *level)
FORWARD(Comm_rank, (COMM(comm), rank), handle comm, int *rank)
FORWARD(Comm_test_inter, (COMM(comm), flag), handle comm, int *flag)
FORWARD(Comm_group, (COMM(comm), group), handle comm, handle *group)
FORWARD(Group_rank, (group, rank), handle group, int *rank)
FORWARD(Group_size, (group, size), handle group, int *size)
FORWARD(Group_free, (group), handle *group)
FORWARD(Group_translate_ranks, (from, count, ranks, to, found),
	handle from, int count, int *ranks, handle to, int *found)
FORWARD(Type_size_c, (type == TYPE_INT ? MPICH_INT : 0, size), handle type, int64_t *size)
FORWARD(Send, (data, count, type == TYPE_INT ? MPICH_INT : 0, peer, tag, COMM(comm)),
	void *data, int count, handle type, int peer, int tag, handle comm)
/* clang-format on */

DEFINE(Recv, void *data, int count, handle type, int peer, int tag, handle comm,
       struct status *status)
{
	int inner[5];
	int result = INNER(Recv)(data, count, type == TYPE_INT ? MPICH_INT : 0,
				 peer == ANY_SOURCE ? MPICH_ANY_SOURCE : peer,
				 tag == ANY_TAG ? MPICH_ANY_TAG : tag, COMM(comm), inner);

	if (status)
		*status = (struct status){.source = inner[2], .tag = inner[3], .bytes = inner[0]};
	return result;
}

DEFINE(Get_count_c, const struct status *status, handle type, int64_t *count)
{
	*count = status->bytes / (type == TYPE_INT ? (int)sizeof(int) : 1);
	return 0;
}

DEFINE(Test_cancelled, const struct status *status, int *flag)
{
	(void)status;
	*flag = 0;
	return 0;
}

DEFINE(Comm_get_parent, handle *parent)
{
	*parent = COMM_NULL;
	return 0;
}

#ifdef FOREIGN
__attribute__((constructor)) static void load_at_once(void)
{
	mpich();
}
#else
DEFINE(Abi_get_version, int *major, int *minor)
{
	*major = 1;
	*minor = 0;
	return 0;
}
#endif
#endif
