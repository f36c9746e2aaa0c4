/* A user's own Kokkos tool, which leaves Kokkos to add its fences. */
#include <stdint.h>
#include <stdio.h>

void kokkosp_begin_parallel_reduce(const char *label, uint32_t device, uint64_t *id)
{
	*id = device;
	printf("tool saw %s\n", label);
}
