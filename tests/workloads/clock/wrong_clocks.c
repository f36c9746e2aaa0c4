/* Preloaded, makes a host's clocks wrong in the ways that a time namespace cannot.
 *
 * WRONG_CLOCKS_HOSTNAME holds "DRIFT_PPM WALL_NS STEP_NS STEP_PERIOD_NS". The raw monotonic clock
 * drifts. The wall clock is off, and takes a step once a period. The same holds for the
 * wall clock by system call and for the kernel's packet stamps, as it would on a real host. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S 1000000000LL
#define STEPS_IN_A_ROW 1000000

static long long drift_ppm;
static long long wall_ns;
static long long step_ns;
static long long step_period_ns = 1;

#define NEXT(function)                                                                             \
	({                                                                                         \
		static __typeof__(function) *next;                                                 \
		next ? next : (next = dlsym(RTLD_NEXT, #function));                                \
	})

__attribute__((constructor)) static void read_faults(void)
{
	char name[128] = "WRONG_CLOCKS_";

	gethostname(name + sizeof("WRONG_CLOCKS"), 64);

	const char *faults = getenv(name);

	if (faults)
		sscanf(faults, "%lld %lld %lld %lld", &drift_ppm, &wall_ns, &step_ns,
		       &step_period_ns);
}

static void falsify(clockid_t clock, struct timespec *time)
{
	long long ns = time->tv_sec * NS_PER_S + time->tv_nsec;

	if (clock == CLOCK_MONOTONIC_RAW)
		ns += ns / 1000 * drift_ppm / 1000;
	if (clock == CLOCK_REALTIME)
		ns += wall_ns + ns / step_period_ns % STEPS_IN_A_ROW * step_ns;
	*time = (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
	int result = NEXT(clock_gettime)(clock, time);

	if (result == 0)
		falsify(clock, time);
	return result;
}

long syscall(long number, ...)
{
	union {
		long number;
		struct timespec *time;
	} words[6];
	va_list arguments;

	va_start(arguments, number);
	for (int index = 0; index < 6; index++)
		words[index].number = va_arg(arguments, long);
	va_end(arguments);

	long result = NEXT(syscall)(number, words[0].number, words[1].number, words[2].number,
				    words[3].number, words[4].number, words[5].number);

	if (number == SYS_clock_gettime && result == 0)
		falsify((clockid_t)words[0].number, words[1].time);
	return result;
}

ssize_t recvmsg(int socket, struct msghdr *message, int flags)
{
	ssize_t size = NEXT(recvmsg)(socket, message, flags);

	for (struct cmsghdr *part = size < 0 ? NULL : CMSG_FIRSTHDR(message); part;
	     part = CMSG_NXTHDR(message, part))
		if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SO_TIMESTAMPING)
			falsify(CLOCK_REALTIME, (struct timespec *)CMSG_DATA(part));
	return size;
}
