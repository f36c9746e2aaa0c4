/* The node's counters, from /proc and /sys. An amount that is 0 gets no row. */
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/map.h"
#include "tracer/sampler/node.h"
#include "tracer/sampler/outlet.h"

enum {
	SECTOR_BYTES = 512,
	INFINIBAND_WORD_BYTES = 4,
	DEVICE_NAME_BYTES = 128,
};

static const struct interval *now;
static struct map totals; /* by name and device: the latest reading plus 1 */

static void add_level(const char *name, int64_t value)
{
	if (now->is_kept)
		outlet_write(0, now->end, FACT_NODE_COUNTER(.name = name, .value = value));
}

static void add_total(const char *name, const char *device, int64_t total)
{
	AUTO_FREE char *key = format_text("%s %s", name, device ?: "");
	int64_t *before = map_at(&totals, key, strlen(key));

	if (*before && total >= *before && now->is_kept)
		outlet_write(0, now->end,
			     FACT_NODE_COUNTER(.name = name, .device = device, .start = now->start,
					       .value = total + 1 - *before));
	*before = total + 1;
}

static void for_each_line(const char *path, void (*take)(const char *line))
{
	FILE *file = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	if (!file)
		return;
	while (getline(&line, &size, file) > 0)
		take(line);
	fclose(file);
}

#define NUMBER " %" SCNd64
#define SKIPPED " %*s"

static void take_cpu(const char *line)
{
	enum {
		USER,
		NICE,
		SYSTEM,
		IDLE,
		IOWAIT,
		IRQ,
		SOFTIRQ,
		STEAL,
		FIELDS
	};
	int64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	int64_t at[FIELDS];
	char name[16];

	if (!has_prefix(line, "cpu") ||
	    sscanf(line, "%15s" NUMBER NUMBER NUMBER NUMBER NUMBER NUMBER NUMBER NUMBER, name,
		   &at[USER], &at[NICE], &at[SYSTEM], &at[IDLE], &at[IOWAIT], &at[IRQ],
		   &at[SOFTIRQ], &at[STEAL]) != 1 + FIELDS)
		return;

	const char *core = name + strlen("cpu");
	int64_t user_ns = (at[USER] + at[NICE]) * tick_ns;
	int64_t system_ns = (at[SYSTEM] + at[IRQ] + at[SOFTIRQ]) * tick_ns;

	if (*core) {
		add_total("cpu-busy", core, user_ns + system_ns);
		return;
	}
	add_total("cpu-user", NULL, user_ns);
	add_total("cpu-system", NULL, system_ns);
	add_total("cpu-iowait", NULL, at[IOWAIT] * tick_ns);
	add_total("cpu-stolen", NULL, at[STEAL] * tick_ns);
}

/* Each total comes before its free part. */
static void take_memory(const char *line)
{
	static int64_t total;
	char name[32];
	int64_t kib;

	if (sscanf(line, "%31[^:]:" NUMBER, name, &kib) != 2)
		return;
	if (strcmp(name, "MemTotal") == 0 || strcmp(name, "SwapTotal") == 0) {
		total = kib;
	} else if (strcmp(name, "MemAvailable") == 0) {
		add_level("memory-used", (total - kib) * 1024);
		add_level("memory-available", kib * 1024);
	} else if (strcmp(name, "SwapFree") == 0 && total) {
		add_level("swap-used", (total - kib) * 1024);
	}
}

static void take_network(const char *line)
{
	char device[DEVICE_NAME_BYTES];
	int64_t received;
	int64_t sent;

	if (sscanf(line,
		   " %127[^:]:" NUMBER SKIPPED SKIPPED SKIPPED SKIPPED SKIPPED SKIPPED SKIPPED
			   NUMBER,
		   device, &received, &sent) != 3)
		return;
	add_total("network-received", device, received);
	add_total("network-sent", device, sent);
}

static void take_disk(const char *line)
{
	char device[DEVICE_NAME_BYTES];
	int64_t read;
	int64_t written;

	if (sscanf(line,
		   SKIPPED SKIPPED " %127s" SKIPPED SKIPPED NUMBER SKIPPED SKIPPED SKIPPED NUMBER,
		   device, &read, &written) != 3)
		return;

	AUTO_FREE char *partition = format_text("/sys/class/block/%s/partition", device);

	if (read + written && path_exists(partition))
		return; /* its disk counts it too */
	add_total("disk-read", device, read * SECTOR_BYTES);
	add_total("disk-written", device, written * SECTOR_BYTES);
}

static void add_port(const char *path)
{
	FILE *file = fopen(path, "re");
	char adapter[DEVICE_NAME_BYTES];
	char port[16];
	int64_t words;

	if (!file)
		return;
	if (fscanf(file, NUMBER, &words) == 1 &&
	    sscanf(path, "/sys/class/infiniband/%127[^/]/ports/%15[^/]", adapter, port) == 2) {
		AUTO_FREE char *device = format_text("%s:%s", adapter, port);

		add_total(has_suffix(path, "rcv_data") ? "infiniband-received" : "infiniband-sent",
			  device, words * INFINIBAND_WORD_BYTES);
	}
	fclose(file);
}

void counters_read(const struct interval *interval)
{
	static glob_t ports;

	now = interval;
	if (!interval->start)
		glob("/sys/class/infiniband/*/ports/*/counters/port_{rcv,xmit}_data", GLOB_BRACE,
		     NULL, &ports);
	for_each_line("/proc/stat", take_cpu);
	for_each_line("/proc/meminfo", take_memory);
	for_each_line("/proc/net/dev", take_network);
	for_each_line("/proc/diskstats", take_disk);
	for (size_t index = 0; index < ports.gl_pathc; index++)
		add_port(ports.gl_pathv[index]);
}
