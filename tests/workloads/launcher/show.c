/* Says how it was started, so that a traced launch can be compared with a plain one. Prints one
 * line, with tabs between its rank, folder, executable, words and a few variables. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *rank(void)
{
	static const char *const variables[] = {
		"RANK",	     "OMPI_COMM_WORLD_RANK", "PMI_RANK",       "PMI_ID",
		"PMIX_RANK", "PALS_RANKID",	     "FLUX_TASK_RANK", "SLURM_PROCID"};

	for (size_t index = 0; index < sizeof(variables) / sizeof(*variables); index++)
		if (getenv(variables[index]))
			return getenv(variables[index]);
	return "0";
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
