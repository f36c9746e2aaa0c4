/* Preloaded, it makes each write to a file below $SLOW_FOLDER take a second longer. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static void delay(int file)
{
	const char *folder = getenv("SLOW_FOLDER");
	char path[PATH_MAX] = "";
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", file);
	if (folder && readlink(link, path, sizeof(path) - 1) > 0 &&
	    strncmp(path, folder, strlen(folder)) == 0)
		sleep(1);
}

#define SLOW(name, parameters, ...)                                                                \
	ssize_t name parameters                                                                    \
	{                                                                                          \
		delay(file);                                                                       \
		return ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))(file, __VA_ARGS__);           \
	}

SLOW(write, (int file, const void *bytes, size_t size), bytes, size)
SLOW(pwrite64, (int file, const void *bytes, size_t size, off64_t at), bytes, size, at)
SLOW(writev, (int file, const struct iovec *parts, int count), parts, count)
SLOW(pwritev64, (int file, const struct iovec *parts, int count, off64_t at), parts, count, at)
