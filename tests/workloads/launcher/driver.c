/* A workflow's driver: a compiled program that runs a script, and passes on its status. */
#include <stdlib.h>
#include <sys/wait.h>

int main(void)
{
	int status = system("./run_model.sh");

	return WIFEXITED(status) ? WEXITSTATUS(status) : 128;
}
