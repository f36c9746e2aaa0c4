/* Says how it was started, so that a traced launch can be compared with a plain one. Prints one
 * line, with tabs between its rank, folder, executable, words and a few variables. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *rank(void)
{
	return getenv("OMPI_COMM_WORLD_RANK")
		       ?: getenv("PMI_RANK") ?: getenv("PMI_ID") ?: getenv("SLURM_PROCID") ?: "0";
}

int main(int argc, char *argv[])
{
	static const char *const shown[] = {"MARK", "SLURM_NTASKS"};
	static char buffer[1 << 16];
	char folder[PATH_MAX];
	char executable[PATH_MAX] = "";

	if (!getcwd(folder, sizeof(folder)) ||
	    readlink("/proc/self/exe", executable, sizeof(executable) - 1) < 0)
		return 1;
	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	printf("%s\t%s\t%s", rank(), folder, executable);
	for (int index = 1; index < argc; index++)
		printf("\t[%s]", argv[index]);
	for (size_t index = 0; index < sizeof(shown) / sizeof(*shown); index++)
		printf("\t%s=%s", shown[index], getenv(shown[index]) ?: "");
	putchar('\n');
	return 0;
}
