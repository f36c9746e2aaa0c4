/* Which process used which core for how long. That is exact where we may see every context switch.
 * Otherwise /proc gives each thread's CPU time in steps of 10 ms, and only its latest core. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/map.h"
#include "tracer/sampler/node.h"
#include "tracer/sampler/outlet.h"
#include "tracer/sampler/perf.h"

#define SMALLEST_USE_NS (100 * NS_PER_US)

enum {
	BUFFER_BYTES = 128 * 1024,
	PROGRAM_BYTES = 64,
};

struct use {
	int32_t pid;
	int32_t cpu;
	int64_t cpu_ns;
	char program[PROGRAM_BYTES]; /* empty until it is known */
};

struct core {
	int32_t pid;	  /* that has it now */
	int64_t since_ns; /* 0 if that is not known */
};

struct task_status {
	char program[PROGRAM_BYTES];
	int64_t cpu_ns;
	int64_t start_ns; /* since boot */
	int threads;
	int cpu;
};

static struct perf_set switches;
static struct core cores[CPU_SETSIZE];
static struct map thread_totals; /* by tid: its CPU time at the last reading, plus 1 */
static int64_t last_scan_ns;	 /* since boot */

/* Of the interval in progress. */
static VECTOR(struct use) uses;
static struct map use_numbers;

static struct use *use_of(int32_t pid, int32_t cpu)
{
	const int32_t key[] = {pid, cpu};
	int64_t *number = map_at(&use_numbers, key, sizeof(key));

	if (!*number) {
		*vector_push(&uses) = (struct use){.pid = pid, .cpu = cpu};
		*number = (int64_t)uses.count;
	}
	return &uses.items[*number - 1];
}

/* Pid 0 is the idle core, and also any process outside our pid namespace. */
static void charge(int cpu, int64_t now_ns)
{
	struct core *core = &cores[cpu];

	if (core->since_ns && core->pid > 0)
		use_of(core->pid, cpu)->cpu_ns += now_ns - core->since_ns;
	core->since_ns = core->since_ns ? now_ns : 0;
}

static void take_record(const struct perf_record *record)
{
	const struct perf_event_header *header = record->header;
	const int32_t *ids = record->body; /* a pid and a tid */

	if (header->type == PERF_RECORD_LOST) {
		cores[record->cpu].since_ns = 0;
	} else if (header->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		charge(record->cpu, record->host_ns);
		cores[record->cpu] = (struct core){
			header->misc & PERF_RECORD_MISC_SWITCH_OUT ? ids[0] : (int32_t)record->pid,
			record->host_ns};
	} else if (header->type == PERF_RECORD_COMM && ids[0] == ids[1]) {
		snprintf(use_of(ids[0], record->cpu)->program, PROGRAM_BYTES, "%s",
			 (const char *)&ids[2]);
	}
}

static bool read_status(const char *folder, struct task_status *status)
{
	AUTO_FREE char *path = format_text("%s/stat", folder);
	int64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	int file = open(path, O_RDONLY | O_CLOEXEC);
	char line[1024];
	ssize_t length = file < 0 ? 0 : read(file, line, sizeof(line) - 1);
	int64_t user;
	int64_t system;

	if (file >= 0)
		close(file);
	line[length > 0 ? length : 0] = '\0';

	const char *name = strchr(line, '(');
	const char *rest = strrchr(line, ')');

#define SKIP_4 " %*s %*s %*s %*s"
	/* Fields 14, 15, 20, 22 and 39 of proc_pid_stat(5). */
	if (!name || !rest ||
	    sscanf(rest,
		   ") %*s %*s %*s" SKIP_4 SKIP_4 " %" SCNd64 " %" SCNd64 SKIP_4
		   " %d %*s %" SCNd64 SKIP_4 SKIP_4 SKIP_4 SKIP_4 " %d",
		   &user, &system, &status->threads, &status->start_ns, &status->cpu) != 5)
		return false;
	snprintf(status->program, PROGRAM_BYTES, "%.*s", (int)(rest - name - 1), name + 1);
	status->cpu_ns = (user + system) * tick_ns;
	status->start_ns = (status->start_ns + 1) * tick_ns;
	return true;
}

static void add_thread(struct map *totals, int32_t pid, int32_t tid,
		       const struct task_status *thread, const char *program)
{
	int64_t before = *map_at(&thread_totals, &tid, sizeof(tid));
	bool is_new = last_scan_ns && thread->start_ns > last_scan_ns;
	int64_t used_ns = before ? thread->cpu_ns + 1 - before : is_new * thread->cpu_ns;

	*map_at(totals, &tid, sizeof(tid)) = thread->cpu_ns + 1;
	if (used_ns <= 0)
		return;

	struct use *use = use_of(pid, thread->cpu);

	use->cpu_ns += used_ns;
	memcpy(use->program, program, PROGRAM_BYTES);
}

static void scan_process(struct map *totals, int32_t pid)
{
	AUTO_FREE char *folder = format_text("/proc/%d/task", pid);
	AUTO_FREE char *leader_folder = format_text("%s/%d", folder, pid);
	struct task_status leader;

	if (!read_status(leader_folder, &leader))
		return;
	add_thread(totals, pid, pid, &leader, leader.program);

	text_list tids = leader.threads > 1 ? list_folder(folder) : (text_list){0};

	vector_for_each(name, &tids) {
		AUTO_FREE char *thread_folder = format_text("%s/%s", folder, *name);
		int32_t tid = (int32_t)strtol(*name, NULL, 10);
		struct task_status thread;

		if (tid != pid && read_status(thread_folder, &thread))
			add_thread(totals, pid, tid, &thread, leader.program);
	}
	text_list_free(&tids);
}

static void scan_processes(void)
{
	int64_t scan_ns = clock_ns(CLOCK_BOOTTIME);
	text_list names = list_folder("/proc");
	struct map totals = {0};

	vector_for_each(name, &names)
		if (isdigit((unsigned char)**name))
			scan_process(&totals, (int32_t)strtol(*name, NULL, 10));
	text_list_free(&names);
	map_clear(&thread_totals);
	thread_totals = totals;
	last_scan_ns = scan_ns;
}

void core_use_start(void)
{
	const struct perf_event_attr event = {
		.config = PERF_COUNT_SW_DUMMY, .context_switch = 1, .comm = 1};
	long cpus = sysconf(_SC_NPROCESSORS_CONF);
	int result = 0;

	/* ENODEV is a core that is offline. */
	for (int cpu = 0; cpu < cpus && cpu < CPU_SETSIZE && (result == 0 || result == -ENODEV);
	     cpu++)
		result = perf_add(&switches, event, -1, cpu, BUFFER_BYTES);
	if (result == 0 || result == -ENODEV)
		return;
	perf_close(&switches);
	outlet_note(
		SEVERITY_INFO, "core-use-coarse", RECORD_NULL,
		"%s; exact figures need kernel.perf_event_paranoid at 0 or less",
		path_exists("/proc/1/stat")
			? "each process's use of the cores comes from /proc, in steps of 10 ms and without short-lived processes"
			: "/proc hides other users' processes, so they show only in the counter cpu-busy");
}

bool core_use_wait(int stop, int64_t until_ns)
{
	for (int64_t now_ns = host_ns(); now_ns < until_ns; now_ns = host_ns()) {
		if (perf_wait(&switches, stop, until_ns - now_ns))
			return true;
		perf_read(&switches, host_ns(), take_record);
	}
	return false;
}

static void write_use(const struct interval *interval, struct use *use)
{
	AUTO_FREE char *folder = format_text("/proc/%d/task/%d", use->pid, use->pid);
	const char *program = *use->program ? use->program : NULL;
	struct task_status status;

	if (!program && read_status(folder, &status))
		program = status.program;
	outlet_write(0, interval->end,
		     FACT_NODE_CPU_USE(.cpu = use->cpu, .pid = use->pid, .program = program,
				       .start = interval->start, .cpu_ns = use->cpu_ns,
				       .is_exact = switches.buffers.count > 0));
}

void core_use_read(const struct interval *interval)
{
	if (!switches.buffers.count)
		scan_processes();
	perf_read(&switches, interval->end_ns, take_record);
	vector_for_each(buffer, &switches.buffers)
		charge(buffer->cpu, interval->end_ns);
	vector_for_each(use, &uses)
		if (interval->start && interval->is_kept && use->cpu_ns >= SMALLEST_USE_NS)
			write_use(interval, use);
	uses.count = 0;
	map_clear(&use_numbers);
}

void core_use_finish(void)
{
	perf_close(&switches);
	if (switches.lost_records)
		outlet_note(
			SEVERITY_WARNING, "core-use-lost", switches.lost_records,
			"%" PRId64
			" of the node's context switches were lost, so node_cpu_use shows less than was used",
			switches.lost_records);
}
