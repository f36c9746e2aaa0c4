/* Writes 400 bytes twice with MPI-IO, and reads 40 back. */
#include <mpi.h>

int main(int argc, char *argv[])
{
	int values[100] = {0};
	MPI_File file;

	MPI_Init(&argc, &argv);
	MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
		      &file);
	MPI_File_write(file, values, 100, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_write(file, values, 100, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_read_at(file, 0, values, 10, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_close(&file);
	return MPI_Finalize();
}
