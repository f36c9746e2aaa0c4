// Ten barriers, through the C++ bindings where the library still has them.
#include <mpi.h>

int main()
{
#if (defined(MPICH) && MPICH_NUMVERSION < 40100000) ||                                             \
	(OMPI_BUILD_CXX_BINDINGS && OMPI_MAJOR_VERSION < 5)
	MPI::Init();
	for (int turn = 0; turn < 10; turn++)
		MPI::COMM_WORLD.Barrier();
	MPI::Finalize();
#else
	MPI_Init(nullptr, nullptr);
	for (int turn = 0; turn < 10; turn++)
		MPI_Barrier(MPI_COMM_WORLD);
	MPI_Finalize();
#endif
}
