/* Each process's binding and, while sampling, its resident memory: a fact whenever one changes. */
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "common/hash.h"
#include "tracer/recorder/state.h"

static char *format_cpus(const cpu_set_t *cpus)
{
	char *list = NULL;
	size_t size;
	FILE *out = must_have(open_memstream(&list, &size));

	for (int first = 0, last; first < CPU_SETSIZE; first = last + 1) {
		for (last = first; CPU_ISSET(last, cpus) && CPU_ISSET(last + 1, cpus);)
			last++;
		if (CPU_ISSET(first, cpus))
			fprintf(out, last > first ? "%s%d-%d" : "%s%d", ftell(out) ? "," : "",
				first, last);
	}
	fclose(out);
	return list;
}

static void add_binding(struct recorder *recorder, struct live_image *image)
{
	cpu_set_t cpus;

	if (sched_getaffinity(image->pid, sizeof(cpus), &cpus) != 0 ||
	    hash_bytes(0, &cpus, sizeof(cpus)) == image->binding_hash)
		return;

	AUTO_FREE char *list = format_cpus(&cpus);

	image->binding_hash = hash_bytes(0, &cpus, sizeof(cpus));
	recorder_add(recorder, image->number,
		     FACT_BINDING(.cpus = list, .cpu_count = CPU_COUNT(&cpus)));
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
	add_binding(recorder, image);
	if (recorder->session->settings.system.sampling != SAMPLE_NONE &&
	    !recorder->session->paused)
		add_memory(recorder, image);
}
