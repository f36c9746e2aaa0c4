/* Preloaded, makes file locks fail as they do on Lustre without `flock`. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef LOCK_ERROR
#define LOCK_ERROR ENOLCK
#endif

int fcntl(int fd, int cmd, ...)
{
	va_list rest;

	va_start(rest, cmd);

	long argument = va_arg(rest, long);

	va_end(rest);
	if (cmd == F_GETLK || cmd == F_SETLK || cmd == F_SETLKW ||
	    (cmd >= F_OFD_GETLK && cmd <= F_OFD_SETLKW)) {
		errno = LOCK_ERROR;
		return -1;
	}
	return (int)syscall(SYS_fcntl, fd, cmd, argument);
}

int fcntl64(int fd, int cmd, ...) __attribute__((alias("fcntl")));

int flock(int fd, int operation)
{
	(void)fd, (void)operation;
	errno = LOCK_ERROR;
	return -1;
}
