/* Names the clock domain. Two processes share host_ns() when they run on the same boot of a kernel
 * and their time namespaces shift it alike. A host name proves nothing: containers have their own.
 */
#include "report/clock/domain.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "common/hash.h"

enum {
	LINE_BYTES = 128,
};

static void read_first_line(const char *path, char line[LINE_BYTES])
{
	FILE *file = fopen(path, "re");

	if (!file || !fgets(line, LINE_BYTES, file))
		line[0] = '\0';
	line[strcspn(line, "\n")] = '\0';
	if (file)
		fclose(file);
}

/* The monotonic clocks come first. Kernels before 5.6 have no such file, and no shift. */
struct timespec clock_domain_shift(void)
{
	char offsets[LINE_BYTES];
	struct timespec shift = {0};

	read_first_line("/proc/self/timens_offsets", offsets);
	sscanf(offsets, "%*s %ld %ld", &shift.tv_sec, &shift.tv_nsec);
	return shift;
}

char *clock_domain_name(void)
{
	char boot[LINE_BYTES] = "";
	struct timespec shift = clock_domain_shift();

	read_first_line("/proc/sys/kernel/random/boot_id", boot);
	if (!boot[0])
		gethostname(boot, sizeof(boot) - 1);
	if (!shift.tv_sec && !shift.tv_nsec)
		return copy_text(boot);
	return format_text("%s/%ld.%09ld", boot, shift.tv_sec, shift.tv_nsec);
}

/* Ids lose a bit, so that none is RECORD_NULL. */
uint64_t clock_domain_id(const char *name)
{
	return hash_bytes(0, name, strlen(name)) >> 1;
}

uint64_t clock_machine_id(const char *name)
{
	return hash_bytes(0, name, strcspn(name, "/"));
}
