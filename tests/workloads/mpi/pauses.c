/* Takes each argument in turn: a digit is a level for MPI_Pcontrol, [ and ] are the ends of the
 * range "window", and any other word is a mark. */
#include <ctype.h>
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>

int main(int argc, char **argv)
{
	MPI_Init(NULL, NULL);
	for (int index = 1; index < argc; index++) {
		char first = *argv[index];

		if (isdigit(first))
			MPI_Pcontrol(first - '0');
		else if (first == '[')
			nvtxRangePushA("window");
		else if (first == ']')
			nvtxRangePop();
		else
			nvtxMarkA(argv[index]);
	}
	return MPI_Finalize();
}
