/* Each process's binding and, with --sample, its resident memory: a fact whenever one changes. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/cpu_list.h"
#include "common/hash.h"
#include "tracer/recorder/state.h"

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

void add_vitals(struct recorder *recorder, struct live_image *image)
{
	if (recorder->discarding_since_ns)
		return;
	add_changed_binding(recorder, image);
	if (samples_are_asked_for(&recorder->session->settings.system) &&
	    !recorder->session->paused)
		add_memory(recorder, image);
}
