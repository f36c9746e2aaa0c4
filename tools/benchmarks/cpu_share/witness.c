/* Preloaded into a rank. At its exit it writes, to the file witness-PID, the rank's CPU seconds,
 * how often it looked at the main thread, and how often that was in one of the tracer's collectors,
 * or in the C library or the kernel on behalf of one. */
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	PERIOD_NS = 997 * 1000,
	MAX_SEGMENTS = 128,
	MAX_FRAMES = 10,
	OWN_FRAMES = 2, /* the handler, and the signal's */
};

static struct segment {
	uintptr_t start;
	uintptr_t size;
	bool is_tracers; /* otherwise it is the C library's */
} segments[MAX_SEGMENTS];
static int segment_count;
static volatile long looks;
static volatile long hits;

static int add_segments(struct dl_phdr_info *info, size_t size, void *unused)
{
	const char *name = info->dlpi_name;
	bool is_tracers = strstr(name, "/libtrace-");

	(void)size;
	(void)unused;
	if (!is_tracers && !strstr(name, "/libc.so") && !strstr(name, "/ld-") &&
	    !strstr(name, "vdso"))
		return 0;
	for (const ElfW(Phdr) *each = info->dlpi_phdr; each < info->dlpi_phdr + info->dlpi_phnum;
	     each++)
		if (each->p_type == PT_LOAD && each->p_flags & PF_X && segment_count < MAX_SEGMENTS)
			segments[segment_count++] = (struct segment){
				info->dlpi_addr + each->p_vaddr, each->p_memsz, is_tracers};
	return 0;
}

static const struct segment *segment_at(const void *address)
{
	for (int index = 0; index < segment_count; index++)
		if ((uintptr_t)address - segments[index].start < segments[index].size)
			return &segments[index];
	return NULL;
}

static void look(int signal)
{
	void *frames[MAX_FRAMES];
	int count = backtrace(frames, MAX_FRAMES);
	const struct segment *segment = NULL;

	(void)signal;
	for (int index = OWN_FRAMES;
	     index < count && (segment = segment_at(frames[index])) && !segment->is_tracers;
	     index++)
		;
	looks++;
	hits += segment && segment->is_tracers;
}

/* A timer of CPU time would fire only at the kernel's ticks, as the tracer's own work may. */
__attribute__((constructor)) static void start(void)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
	void *frame;
	timer_t timer;

	event._sigev_un._tid = gettid();
	backtrace(&frame, 1); /* loads the unwinder */
	dl_iterate_phdr(add_segments, NULL);
	sigaction(SIGPROF, &(struct sigaction){.sa_handler = look, .sa_flags = SA_RESTART}, NULL);
	timer_create(CLOCK_MONOTONIC, &event, &timer);
	timer_settime(timer, 0, &(struct itimerspec){{0, PERIOD_NS}, {0, PERIOD_NS}}, NULL);
}

__attribute__((destructor)) static void finish(void)
{
	struct timespec used;
	char path[32];

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	snprintf(path, sizeof(path), "witness-%d", getpid());

	FILE *file = fopen(path, "we");

	fprintf(file, "%f %ld %ld\n", (double)used.tv_sec + 1e-9 * (double)used.tv_nsec, looks,
		hits);
	fclose(file);
}
