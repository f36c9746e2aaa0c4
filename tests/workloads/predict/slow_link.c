/* Preloaded, it holds back each of Open MPI's TCP packets by LINK_DELAY_US. While the ranks take
 * turns, that is the same as latency. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static long long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

ssize_t writev(int file, const struct iovec *parts, int count)
{
	for (long long due = now_us() + atoll(getenv("LINK_DELAY_US") ?: "0"); now_us() < due;)
		;
	return syscall(SYS_writev, file, parts, count);
}
