#include "analysis/iterations/quantiles.h"

/* Hoare's selection. */
int64_t quantile_of(int64_t *values, size_t count, int percent)
{
	if (!count)
		return 0;

	ptrdiff_t wanted = (ptrdiff_t)((count - 1) * (size_t)percent + 50) / 100;
	ptrdiff_t low = 0;
	ptrdiff_t high = (ptrdiff_t)count - 1;

	while (low < high) {
		uint64_t chance = hash_word((uint64_t)low, (uint64_t)high);
		int64_t pivot = values[low + (ptrdiff_t)(chance % (uint64_t)(high - low + 1))];
		ptrdiff_t left = low;
		ptrdiff_t right = high;

		while (left <= right) {
			while (values[left] < pivot)
				left++;
			while (values[right] > pivot)
				right--;
			if (left <= right) {
				int64_t kept = values[left];

				values[left++] = values[right];
				values[right--] = kept;
			}
		}
		low = wanted > right ? left : low;
		high = wanted < left ? right : high;
	}
	return values[wanted];
}
