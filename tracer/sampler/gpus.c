#include "tracer/sampler/gpus.h"

#include <ctype.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "tracer/sampler/background.h"
#include "tracer/sampler/claim.h"
#include "tracer/sampler/gpu_counters.h"
#include "tracer/sampler/outlet.h"

#define USUAL_PERIOD_NS (200 * NS_PER_MS)

enum {
	OPENING_POLL_MS = 10,
};

struct watched_gpu {
	struct gpu_counters counters;
	int claim;
	bool is_ours;
};

static const struct session *session;
static VECTOR(struct watched_gpu) gpus;
static struct background watcher;

/* An item is an index or, as CUDA_VISIBLE_DEVICES allows, the start of a UUID. */
static bool is_listed(const char *list, const struct gpu_counters *gpu)
{
	AUTO_FREE char *copy = copy_text(list);

	for (char *rest = copy, *item; (item = strsep(&rest, ",")) && *item;)
		if (isdigit((unsigned char)*item) ? strtoul(item, NULL, 10) == gpu->index
						  : has_prefix(gpu->uuid, item))
			return true;
	return false;
}

/* NULL for all GPUs. */
static const char *wanted_list(void)
{
	const char *counted = session->settings.gpu.counted;

	if (strcmp(counted, GPUS_VISIBLE) == 0)
		return getenv("CUDA_VISIBLE_DEVICES");
	return strcmp(counted, GPUS_ALL) == 0 ? NULL : counted;
}

static void find_gpus(const struct nvml *nvml)
{
	const char *list = wanted_list();
	unsigned count = 0;

	nvml->count(&count);
	for (unsigned index = 0; index < count; index++) {
		struct gpu_counters gpu = {.index = index};

		if (nvml->by_index(index, &gpu.device) ||
		    nvml->uuid(gpu.device, gpu.uuid, sizeof(gpu.uuid)) ||
		    (list && !is_listed(list, &gpu)))
			continue;

		int claim = claim_new();

		if (claim >= 0)
			*vector_push(&gpus) = (struct watched_gpu){gpu, claim, false};
		else
			outlet_note(SEVERITY_WARNING, "no-gpu-counters", RECORD_NULL,
				    "GPU %u is not watched: the tasks cannot agree on who does it "
				    "without a Unix socket (%m)",
				    index);
	}
	/* A task that is given no GPU asks for none. */
	if (!gpus.count && (!list || *list))
		outlet_note(SEVERITY_WARNING, "no-gpu-counters", RECORD_NULL,
			    "there are no GPU counters: NVML shows this task %u GPUs, and none of "
			    "them is among '%s'",
			    count, list ?: GPUS_ALL);
}

static void *watch(void *unused)
{
	int64_t period_ns = session->settings.gpu.counter_period_ns ?: USUAL_PERIOD_NS;

	while (!outlet_is_open())
		if (!background_sleep(&watcher, OPENING_POLL_MS) && !outlet_is_open())
			return unused;

	const struct nvml *nvml = nvml_get();

	if (nvml)
		find_gpus(nvml);
	else
		outlet_note(SEVERITY_WARNING, "no-gpu-counters", RECORD_NULL,
			    "there are no GPU counters: NVML (libnvidia-ml.so.1), which comes with "
			    "NVIDIA's driver, did not start");
	for (bool goes_on = true; gpus.count;) {
		vector_for_each(gpu, &gpus) {
			gpu->is_ours = gpu->is_ours ||
				       (goes_on && claim_take(gpu->claim, session->run_folder,
							      gpu->counters.uuid));
			if (gpu->is_ours)
				gpu_counters_read(nvml, &gpu->counters);
		}
		if (!goes_on)
			break;
		goes_on = background_sleep(&watcher,
					   (int)(ns_to_next_beat(period_ns) / NS_PER_MS) + 1);
	}
	vector_for_each(gpu, &gpus)
		close(gpu->claim);
	return unused;
}

void gpus_start(const struct session *of_task)
{
	session = of_task;
	background_start(&watcher, watch);
}

void gpus_finish(void)
{
	background_finish(&watcher);
}
