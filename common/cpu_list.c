#include "common/cpu_list.h"

#include <errno.h>
#include <stdbool.h>

/* Without printf, which takes more stack than a thread of the program may have left. */
static bool append(char **next, const char *end, char separator, int number)
{
	char digits[12];
	int count = 0;

	do
		digits[count++] = (char)('0' + number % 10);
	while (number /= 10);
	if (separator)
		digits[count++] = separator;
	if (end - *next <= count)
		return false;
	while (count)
		*(*next)++ = digits[--count];
	**next = '\0';
	return true;
}

int cpu_list_of(pid_t pid, char *list, size_t size)
{
	int saved_errno = errno;
	char *next = list;
	cpu_set_t cpus;

	if (sched_getaffinity(pid, sizeof(cpus), &cpus) != 0) {
		errno = saved_errno;
		return 0;
	}
	for (int first = 0, last; first < CPU_SETSIZE; first = last + 1) {
		for (last = first; CPU_ISSET(last, &cpus) && CPU_ISSET(last + 1, &cpus);)
			last++;
		if (CPU_ISSET(first, &cpus) &&
		    (!append(&next, list + size, next == list ? '\0' : ',', first) ||
		     (last > first && !append(&next, list + size, '-', last))))
			return 0;
	}
	return CPU_COUNT(&cpus);
}
