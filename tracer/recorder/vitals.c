/* Each process's binding, its waits for a core and, with --sample, its resident memory. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "common/cpu_list.h"
#include "common/hash.h"
#include "tracer/recorder/state.h"

enum {
	/* A thread that waits for less than 1/50 of its time has a core of its own. */
	CORE_WAIT_RATIO = 50,
};

static uint64_t hash_of(const char *cpus)
{
	return hash_bytes(0, cpus, strlen(cpus));
}

void add_first_binding(struct recorder *recorder, struct live_image *image,
		       const struct record_image_start *start)
{
	if (!start->cpus)
		return;
	image->binding_hash = image->seen_binding_hash = hash_of(start->cpus);
	log_queue_add_fact(&recorder->log, image->number, image->start_ticks,
			   FACT_BINDING(.cpus = start->cpus, .cpu_count = start->cpu_count));
}

/* hwloc binds a process to each core in turn, as in MPI_Init, so a new binding counts only if it is
 * still there half a period or more later. Its time is when it was first seen. */
static void add_changed_binding(struct recorder *recorder, struct live_image *image)
{
	char cpus[CPU_LIST_MAX_BYTES];
	int cpu_count = cpu_list_of(image->pid, cpus, sizeof(cpus));

	if (!cpu_count)
		return;

	uint64_t hash = hash_of(cpus);

	if (hash != image->seen_binding_hash) {
		image->seen_binding_hash = hash;
		image->seen_binding_ticks = ticks_read(recorder->session->use_counter);
		image->seen_binding_ns = host_ns();
	} else if (hash != image->binding_hash &&
		   host_ns() - image->seen_binding_ns >= RECORDER_PERIOD_NS / 2) {
		image->binding_hash = hash;
		log_queue_add_fact(&recorder->log, image->number, image->seen_binding_ticks,
				   FACT_BINDING(.cpus = cpus, .cpu_count = cpu_count));
	}
}

static void add_memory(struct recorder *recorder, struct live_image *image)
{
	AUTO_FREE char *path = format_text("/proc/%d/statm", image->pid);
	FILE *file = fopen(path, "re");
	int64_t pages;

	if (!file)
		return;
	if (fscanf(file, "%*s %" SCNd64, &pages) == 1 && pages && pages != image->resident_pages) {
		image->resident_pages = pages;
		recorder_add(recorder, image->number,
			     FACT_RESIDENT_MEMORY(.bytes = pages * sysconf(_SC_PAGESIZE)));
	}
	fclose(file);
}

int open_schedstat(pid_t pid)
{
	AUTO_FREE char *path = format_text("/proc/%d/schedstat", pid);

	return open(path, O_RDONLY | O_CLOEXEC);
}

/* The kernel keeps these sums for anyone to read, so no perf rights are needed. */
static void add_core_wait(struct recorder *recorder, struct live_image *image)
{
	int file = image->schedstat_file >= 0 ? image->schedstat_file : open_schedstat(image->pid);
	struct run_times times = read_run_times(file);
	struct core_times then = image->core_times;
	struct core_times now = {ticks_read(recorder->session->use_counter), host_ns(),
				 times.cpu_ns, times.ready_ns};

	if (file != image->schedstat_file && file >= 0)
		close(file);
	if (!times.runs)
		return;
	image->core_times = now;
	if (then.ticks && !session_pause_causes(recorder->session) &&
	    CORE_WAIT_RATIO * (now.waited_ns - then.waited_ns) > now.host_ns - then.host_ns)
		recorder_add(recorder, image->number,
			     FACT_CORE_WAIT(.start = then.ticks, .cpu_ns = now.cpu_ns - then.cpu_ns,
					    .waited_ns = now.waited_ns - then.waited_ns));
}

void add_vitals(struct recorder *recorder, struct live_image *image)
{
	if (recorder->discarding_since_ns)
		return;
	add_changed_binding(recorder, image);
	add_core_wait(recorder, image);
	if (samples_are_asked_for(&recorder->session->settings.system) &&
	    !session_pause_causes(recorder->session))
		add_memory(recorder, image);
}
