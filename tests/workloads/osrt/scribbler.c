/* A preloaded library that opens descriptors at the start, and writes to them at each allocation.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

void *libc_malloc(size_t bytes) __asm__("__libc_malloc");

static int descriptors[4] = {-1, -1, -1, -1};

__attribute__((constructor)) static void on_load(void)
{
	for (int index = 0; index < 4; index++)
		descriptors[index] = open("/dev/null", O_WRONLY | O_CLOEXEC);
}

void *malloc(size_t bytes)
{
	static _Atomic unsigned turn;
	int saved_errno = errno;

	syscall(SYS_write, descriptors[turn++ % 4], "x", 1);
	errno = saved_errno;
	return libc_malloc(bytes);
}
