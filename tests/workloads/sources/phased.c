/* Runs three phases "advect" of 50 ms, each around a phase "filter" of 10 ms, and tells the tool
 * that PHASES_TOOL names. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
	const char *path = getenv("PHASES_TOOL");
	void *tool = path ? dlopen(path, RTLD_NOW) : NULL;

	if (!tool)
		return 3;

	uint64_t (*begin)(const char *, int) = dlsym(tool, "phase_begin");
	void (*end)(uint64_t) = dlsym(tool, "phase_end");

	for (int iteration = 0; iteration < 3; iteration++) {
		uint64_t outer = begin("advect", iteration);

		usleep(40 * 1000);

		uint64_t inner = begin("filter", iteration);

		usleep(10 * 1000);
		end(inner);
		end(outer);
	}
	return 0;
}
