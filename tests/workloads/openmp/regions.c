/* OpenMP constructs in known numbers. As a library, its entry is thread_sum(). */
#include <omp.h>
#include <stdatomic.h>

#include "../scenes.h"

enum {
	THREADS = 3,
	ROUNDS = 5,
	TASKS = 20,
};

/* Thread 0 comes last to the final barrier, and then the program idles outside any region. */
static void late(void)
{
	atomic_int done = 0;

	for (int round = 0; round < 2; round++) {
#pragma omp parallel num_threads(THREADS)
		if (omp_get_thread_num() == 0) {
			while (done < (round + 1) * (THREADS - 1))
				sleep_ms(1);
			sleep_ms(20);
		} else {
			done++;
		}
		sleep_ms(20);
	}
}

static void locks(void)
{
	omp_nest_lock_t nested;
	omp_lock_t lock;
	int sums[3] = {0};

	omp_init_lock(&lock);
	omp_init_nest_lock(&nested);
	for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel num_threads(THREADS)
		{
#pragma omp critical
			sums[0]++;
#pragma omp barrier
			omp_set_lock(&lock);
			sums[1]++;
			omp_unset_lock(&lock);
			omp_set_nest_lock(&nested);
			omp_set_nest_lock(&nested);
			sums[2]++;
			omp_unset_nest_lock(&nested);
			omp_unset_nest_lock(&nested);
		}
	}
	printf("%d %d %d\n", sums[0], sums[1], sums[2]);
}

static void tasks(void)
{
	atomic_int sum = 0;

#pragma omp parallel num_threads(THREADS)
#pragma omp single
	{
		for (int index = 0; index < TASKS; index++) {
#pragma omp task firstprivate(index) shared(sum)
			sum += index;
		}
#pragma omp taskwait
#pragma omp taskloop num_tasks(4) shared(sum)
		for (int index = 0; index < 100; index++)
			sum += index;
	}
	printf("%d\n", (int)sum);
}

/* Each of these has an entry point of its own in GCC's runtime. */
static void shapes(void)
{
	static int cells[100];
	int sum = 0;

	omp_set_num_threads(THREADS);
	omp_set_max_active_levels(2);
#pragma omp parallel for schedule(dynamic, 7)
	for (int index = 0; index < 100; index++)
		cells[index] += index;
#pragma omp parallel for schedule(runtime)
	for (int index = 0; index < 100; index++)
		cells[index] *= 2;
#pragma omp parallel sections
	{
#pragma omp section
		cells[0] += 1;
#pragma omp section
		cells[1] += 1;
	}
#pragma omp parallel reduction(task, + : sum)
#pragma omp task in_reduction(+ : sum)
	sum += 1000000;
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
#pragma omp atomic
	sum += 10000;
	for (int index = 0; index < 100; index++)
		sum += cells[index];
	printf("%d\n", sum);
}

int thread_sum(void);

int thread_sum(void)
{
	int sum = 0;

#pragma omp parallel num_threads(THREADS)
	{
#pragma omp critical
		sum += 1 << 4 * omp_get_thread_num();
#pragma omp barrier
	}
	return sum;
}

int main(int argc, char *argv[])
{
	static const struct scene scenes[] = {
		{"late", late}, {"locks", locks}, {"tasks", tasks}, {"shapes", shapes}};

	return PLAY_SCENE(argc, argv, scenes);
}
