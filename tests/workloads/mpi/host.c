/* A program without MPI that runs the `main` of a plug-in, which it opens with local scope. */
#include <dlfcn.h>

#ifndef SCOPE
#define SCOPE RTLD_LOCAL
#endif

int main(int argc, char **argv)
{
	void *plugin = dlopen(argv[argc - 1], RTLD_NOW | SCOPE);
	int (*run)(void) = plugin ? (int (*)(void))dlsym(plugin, "main") : 0;

	return run ? run() : 1;
}
