/* Preloaded, it makes the disk of the logs misbehave while a file of this name exists:
 *
 *	blocked		whatever touches a log waits
 *	errno-N		writes fail with that error
 *	once-N		the same, and the first failure removes the file
 *	slow		a write to another file below `out` takes 25 ms, and adds a byte to `slow`
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static void await_disk(void)
{
	while (access("blocked", F_OK) == 0)
		usleep(5000);
}

static void delay(void)
{
	int counter = open("slow", O_WRONLY | O_APPEND);

	if (counter < 0)
		return;
	usleep(25000);
	dprintf(counter, "w");
	close(counter);
}

static bool fails(int file)
{
	static const int errors[] = {EIO, EDQUOT};
	char path[PATH_MAX] = "";
	char name[32];

	snprintf(name, sizeof(name), "/proc/self/fd/%d", file);
	if (readlink(name, path, sizeof(path) - 1) < 4)
		return false;
	if (strcmp(path + strlen(path) - 4, ".log") != 0) {
		if (strstr(path, "/out/"))
			delay();
		return false;
	}
	await_disk();
	for (int index = 0; index < 4; index++) {
		snprintf(name, sizeof(name), "%s-%d", index % 2 ? "once" : "errno",
			 errors[index / 2]);
		if ((index % 2 ? unlink(name) : access(name, F_OK)) == 0) {
			errno = errors[index / 2];
			return true;
		}
	}
	return false;
}

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset)
{
	return fails(file) ? -1 : NEXT(pwrite64)(file, bytes, size, offset);
}

int fallocate64(int file, int mode, off64_t offset, off64_t size)
{
	return fails(file) ? -1 : NEXT(fallocate64)(file, mode, offset, size);
}

int statvfs64(const char *path, struct statvfs64 *status)
{
	await_disk();
	return NEXT(statvfs64)(path, status);
}
