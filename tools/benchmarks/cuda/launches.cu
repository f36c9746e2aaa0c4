/* Prints the nanoseconds that one launch of an empty kernel takes: the median of many batches, and
 * their mean, which rare stalls show in. */
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>

__global__ void nothing(void)
{
}

int main(void)
{
	constexpr int batches = 101, launches = 500;
	double each_ns[batches];

	nothing<<<1, 1>>>(); /* loads the module */
	for (double &result : each_ns) {
		if (cudaDeviceSynchronize() != cudaSuccess)
			return 1;

		auto start = std::chrono::steady_clock::now();

		for (int index = 0; index < launches; index++)
			nothing<<<1, 1>>>();

		std::chrono::duration<double, std::nano> took =
			std::chrono::steady_clock::now() - start;

		result = took.count() / launches;
	}
	std::sort(each_ns, each_ns + batches);
	printf("median: %.0f, mean: %.0f, launches: %d\n", each_ns[batches / 2],
	       std::accumulate(each_ns, each_ns + batches, 0.0) / batches, batches * launches + 1);
	return cudaDeviceSynchronize();
}
