// Three steps of labelled Kokkos kernels. It prints their result.
#include <Kokkos_Core.hpp>
#include <cstdio>

#ifdef COUNT_FENCES
static int fences;

// Takes the place of the shared library's, which a serial Kokkos does not need.
void Kokkos::fence()
{
	fences++;
}
#endif

static void simulate()
{
	const int cells = 1000;
	Kokkos::View<double *> heat("heat", cells), sums("sums", cells);
	double total = 0;

	for (int step = 0; step < 3; step++) {
		Kokkos::Profiling::pushRegion("step");
		Kokkos::parallel_for(
			"warm", cells, KOKKOS_LAMBDA(int cell) { heat(cell) += 1; });
		Kokkos::parallel_reduce(
			"total", cells, KOKKOS_LAMBDA(int cell, double &sum) { sum += heat(cell); },
			total);
		Kokkos::Profiling::popRegion();
	}
	Kokkos::parallel_scan(
		"running sum", cells, KOKKOS_LAMBDA(int cell, double &sum, bool is_final) {
			sum += heat(cell);
			if (is_final)
				sums(cell) = sum;
		});
	Kokkos::deep_copy(heat, sums);
	std::printf("total %g\n", total);
}

int main(int argc, char *argv[])
{
	Kokkos::initialize(argc, argv);
	simulate();
	Kokkos::finalize();
#ifdef COUNT_FENCES
	std::printf("fences %d\n", fences);
#endif
}
