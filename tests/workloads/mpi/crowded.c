/* Runs the `main` of a plug-in, while other threads keep loading and unloading libraries.
 * Usage: crowded PLUGIN LIBRARY... */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int loads;
static atomic_bool is_done;

static void *reload(void *path)
{
	while (!is_done) {
		void *library = dlopen(path, RTLD_NOW);

		if (!library || dlopen("libabsent.so", RTLD_NOW) || dlclose(library))
			abort();
		loads++;
		usleep(100);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[argc];

	for (int index = 2; index < argc; index++)
		pthread_create(&threads[index], NULL, reload, argv[index]);
	while (loads < 50)
		usleep(100);

	int status = ((int (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "main"))();

	is_done = 1;
	for (int index = 2; index < argc; index++)
		pthread_join(threads[index], NULL);
	return status;
}
