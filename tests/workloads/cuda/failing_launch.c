/* Makes a launch of pretend_cuda.c's fail, and prints what is mapped afterwards. */
#include <stdio.h>

int start(void);
void launch_in_vain(const char *kernel, int result);

static inline __attribute__((always_inline)) void attempt(void)
{
	launch_in_vain("kernel", 2); /* the failing call */
}

int main(void)
{
	start();
	attempt(); /* the inlined call */

	FILE *maps = fopen("/proc/self/maps", "r");

	for (int next; (next = getc(maps)) != EOF;)
		putchar(next);
	return fclose(maps);
}
