// The error handler leaves each failing call: by an exception, or with an argument by longjmp.
// Every message has as many bytes as its number, so that a wrong pair shows.
#include <mpi.h>

#include <csetjmp>

static std::jmp_buf back;
static bool jumps;
static int failures;

static void leave(MPI_Comm *, int *, ...)
{
	std::jmp_buf within;

	// This jump stays inside the call.
	if (!setjmp(within))
		std::longjmp(within, 1);
	if (jumps)
		std::longjmp(back, 1);
	throw 1;
}

template <typename Call> static void failing(Call call)
{
	try {
		if (setjmp(back))
			failures++;
		else
			call();
	} catch (int) {
		failures++;
	}
}

int main(int argc, char **argv)
{
	const MPI_Comm world = MPI_COMM_WORLD;
	MPI_Errhandler handler;
	MPI_Request request;
	char data[16] = {};
	int rank, index;

	jumps = argc > 1;
	MPI_Init(&argc, &argv);
	MPI_Comm_create_errhandler(leave, &handler);
	MPI_Comm_set_errhandler(world, handler);
	MPI_Comm_rank(world, &rank);
	if (rank == 0) {
		failing([&] { MPI_Send(data, 1, MPI_CHAR, 99, 0, world); });
		failing([&] { MPI_Send(data, -1, MPI_CHAR, 1, 0, world); });
		for (int bytes = 1; bytes <= 7; bytes++)
			MPI_Send(data, bytes, MPI_CHAR, 1, 0, world);
	} else {
		auto receive = [&](int room) {
			MPI_Recv(data, room, MPI_CHAR, 0, 0, world, MPI_STATUS_IGNORE);
		};

		failing([&] { receive(-1); });
		receive(1);
		failing([&] { receive(1); });
		receive(3);
		MPI_Irecv(data, 1, MPI_CHAR, 0, 0, world, &request);
		failing([&] { MPI_Wait(&request, MPI_STATUS_IGNORE); });
		receive(5);
		MPI_Irecv(data, 1, MPI_CHAR, 0, 0, world, &request);
		failing([&] { MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE); });
		receive(7);
	}
	MPI_Barrier(world);
	MPI_Finalize();
	return failures != (rank == 0 ? 2 : 4);
}
