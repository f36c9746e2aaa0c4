/* An inherited event needs a buffer on each core. Those that the task is bound to get a large one,
 * and the others a page until the task comes there. */
#include "tracer/sampler/samples.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/lockstep.h"
#include "tracer/sampler/interpreter.h"
#include "tracer/sampler/naming.h"
#include "tracer/sampler/outlet.h"
#include "tracer/sampler/pids.h"
#include "tracer/sampler/python_frames.h"
#include "tracer/sampler/runs.h"

/* Waking for each sample doubles the sampler's cost, so it stops this soon after the need. */
#define WAKING_NS (100 * NS_PER_MS)

enum {
	LARGEST_BUFFER_BYTES = 4 * 1024 * 1024,
	SLOW_BUFFER_BYTES = 1024 * 1024, /* 0.3 s at the default rate */
	SMALLEST_BUFFER_BYTES = 128 * 1024,
	ALL_BUFFERS_BYTES = 8 * 1024 * 1024,
	/* AX to IP, and R8 to R15. */
	REGISTER_MASK = ((1 << (PERF_REG_X86_IP + 1)) - 1) | 0xff << PERF_REG_X86_R8,
};

struct process {
	struct space space;
	int threads;
	int64_t losses; /* as they were when the mappings were last known to be right */
};

struct fork_or_exit {
	uint32_t pid;
	uint32_t parent_pid;
	uint32_t tid;
};

struct code_mapped {
	uint32_t pid;
	uint32_t tid;
	uint64_t start;
	uint64_t bytes;
	uint64_t offset;
	uint32_t device[2];
	uint64_t inode;
	uint64_t inode_generation;
	uint32_t protection;
	uint32_t flags;
	char path[];
};

static const struct system_settings *settings;
static VECTOR(struct process) processes;
static bool is_capturing;
static const struct perf_set *watched;
static int64_t throttlings;
static int64_t reported_lost;
static int64_t reported_in_spares;
static int64_t report_ns;
static int latest_core = -1; /* of a sample */
static int64_t python_ns;    /* of the latest sample that had to be read at once */

/* The pointer is good until a process is added or removed. */
static struct process *process_of(uint32_t pid)
{
	vector_for_each(process, &processes)
		if (process->space.pid == (pid_t)pid)
			return process;

	struct process *process = vector_push(&processes);

	*process = (struct process){
		.space.pid = (pid_t)pid, .threads = 1, .losses = watched->lost_records};
	return process;
}

static void on_fork(const struct fork_or_exit *fork, int64_t time_ns)
{
	pids_add(fork->pid, fork->tid, time_ns);
	if (fork->pid == fork->parent_pid) {
		process_of(fork->pid)->threads++;
		return;
	}

	struct process parent = *process_of(fork->parent_pid);
	struct process *child = process_of(fork->pid);

	space_clear(&child->space);
	child->losses = parent.losses;
	vector_for_each(mapping, &parent.space.mappings)
		*vector_push(&child->space.mappings) = *mapping;
}

static void on_exit_of(const struct fork_or_exit *exit)
{
	struct process *process = process_of(exit->pid);

	if (--process->threads > 0)
		return;
	interpreter_forget(process->space.pid);
	space_clear(&process->space);
	*process = processes.items[--processes.count];
}

static void on_mapping(const struct code_mapped *code, int64_t time_ns)
{
	struct mapped_file file = {.start = code->start,
				   .end = code->start + code->bytes,
				   .offset = code->offset,
				   .device = makedev(code->device[0], code->device[1]),
				   .inode = code->inode,
				   .path = code->path};
	int64_t age_ns = host_ns() - time_ns;

	space_map_file(&process_of(code->pid)->space, file, clock_ns(CLOCK_REALTIME) - age_ns);
}

static void unwind_sample(const struct perf_record *record, struct callers *callers)
{
	static const uint8_t from_perf[REGISTER_COUNT] = {
		PERF_REG_X86_AX,
		PERF_REG_X86_DX,
		PERF_REG_X86_CX,
		PERF_REG_X86_BX,
		PERF_REG_X86_SI,
		PERF_REG_X86_DI,
		PERF_REG_X86_BP,
		PERF_REG_X86_SP,
		9,
		10,
		11,
		12,
		13,
		14,
		15,
		16,
		PERF_REG_X86_IP,
	};
	const uint64_t *word = record->body;
	uint64_t registers[REGISTER_COUNT];

	callers->count = 0;
	if (*word++ != PERF_SAMPLE_REGS_ABI_64)
		return;
	for (int number = 0; number < REGISTER_COUNT; number++)
		registers[number] = word[from_perf[number]];
	word += REGISTER_COUNT;

	uint64_t room = *word++;
	struct thread_state state = {registers, (const uint8_t *)word,
				     room ? word[room / sizeof(*word)] : 0, NULL,
				     python_frames_need_registers};
	struct process *process = process_of(record->pid);

	/* A lost record may have told of a mapping. */
	if (process->losses != watched->lost_records && space_may_read(&process->space) &&
	    space_read(&process->space))
		process->losses = watched->lost_records;
	unwind(&process->space, state, callers);
	if (python_frames_add_to_sample(&process->space, (pid_t)pids_own_tid(record->tid), &state,
					record->host_ns, callers))
		python_ns = record->host_ns;
}

static void on_sample(const struct perf_record *record)
{
	static struct callers callers;

	latest_core = record->cpu;
	unwind_sample(record, &callers);
	naming_add(
		&(struct sighting){
			.ticks = outlet_ticks(record->host_ns),
			.pid = record->pid,
			.is_in_kernel = (record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
					PERF_RECORD_MISC_KERNEL,
			.sample = {.tid = pids_own_tid(record->tid),
				   .cpu = record->cpu,
				   .period_ns = sample_period_ns(settings)},
		},
		&callers);
}

static void take(const struct perf_record *record)
{
	uint32_t type = record->header->type;

	if (settings->records_switches)
		runs_take(record, is_capturing);
	if (type == PERF_RECORD_SAMPLE && is_capturing)
		on_sample(record);
	else if (type == PERF_RECORD_MMAP2)
		on_mapping(record->body, record->host_ns);
	else if (type == PERF_RECORD_FORK)
		on_fork(record->body, record->host_ns);
	else if (type == PERF_RECORD_EXIT)
		on_exit_of(record->body);
	else if (type == PERF_RECORD_COMM && record->header->misc & PERF_RECORD_MISC_COMM_EXEC)
		space_clear(&process_of(record->pid)->space);
	throttlings += type == PERF_RECORD_THROTTLE;
}

static struct perf_event_attr event_for(bool sees_kernel)
{
	bool samples = settings->sampling != SAMPLE_NONE;

	return (struct perf_event_attr){
		.config = samples ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY,
		.sample_period = (uint64_t)sample_period_ns(settings),
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = REGISTER_MASK,
		.sample_stack_user = settings->sample_stack_bytes,
		.disabled = 1,
		.enable_on_exec = 1,
		.inherit = 1,
		.exclude_kernel = !sees_kernel,
		.exclude_hv = 1,
		.mmap = samples,
		.mmap2 = samples,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.context_switch = settings->records_switches,
	};
}

static int open_events(struct perf_set *events, pid_t pid, const cpu_set_t *home_cpus,
		       bool sees_kernel, size_t home_bytes)
{
	struct perf_event_attr event = event_for(sees_kernel);
	cpu_set_t allowed;
	int result = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? 0 : -errno;

	/* The small ones first, so that the large ones give way to a limit. */
	for (int is_home = 0; is_home < 2; is_home++)
		for (int cpu = 0; cpu < CPU_SETSIZE && result == 0; cpu++)
			if (CPU_ISSET(cpu, &allowed) && !!CPU_ISSET(cpu, home_cpus) == is_home)
				result = is_home ? perf_add(events, event, pid, cpu, home_bytes)
						 : perf_add_spare(events, event, pid, cpu);
	if (result < 0)
		perf_close(events);
	return result;
}

static bool is_asked_for(void)
{
	return samples_are_asked_for(settings) || settings->records_switches;
}

static enum severity trouble(void)
{
	return is_asked_for() ? SEVERITY_WARNING : SEVERITY_INFO;
}

/* The default's samples are no events, so their loss makes no run incomplete. */
static int64_t as_lost(int64_t count)
{
	return is_asked_for() ? count : RECORD_NULL;
}

static const char *cure_for(int error)
{
	if (error == ENOMEM)
		return "raise `ulimit -l`, which limits its buffers";
	if (error == EACCES || error == EPERM)
		return "it needs kernel.perf_event_paranoid at 2 or less, and a container that allows it";
	return "it needs Linux 4.3 or later, built with perf events";
}

void samples_start(struct perf_set *events, const struct system_settings *wanted, pid_t pid,
		   const cpu_set_t *home_cpus)
{
	bool sees_kernel = true;
	int result;

	settings = wanted;
	watched = events;

	bool is_slow = !is_asked_for() && !settings->sample_period_ns;
	size_t bytes = is_slow ? SLOW_BUFFER_BYTES : LARGEST_BUFFER_BYTES;

	while (bytes > SMALLEST_BUFFER_BYTES &&
	       bytes * (size_t)CPU_COUNT(home_cpus) > ALL_BUFFERS_BYTES)
		bytes /= 2;
	while ((result = open_events(events, pid, home_cpus, sees_kernel, bytes)) < 0) {
		if (result == -ENOMEM && bytes > SMALLEST_BUFFER_BYTES)
			bytes /= 2;
		else if (result != -ENOMEM && sees_kernel)
			sees_kernel = false;
		else
			break;
	}
	if (result < 0)
		outlet_note(
			trouble(), "no-perf", RECORD_NULL,
			"there are no CPU samples or context switches: perf_event_open failed (%s); %s",
			strerror(-result), cure_for(-result));
	else if (!sees_kernel && settings->sampling != SAMPLE_NONE)
		outlet_note(
			SEVERITY_INFO, "samples-user-only", RECORD_NULL,
			"time in the kernel has no CPU samples; that needs kernel.perf_event_paranoid at 1 or less");
}

static void report_losses(const struct perf_set *events, int64_t now_ns)
{
	int64_t in_spares = events->lost_in_spares - reported_in_spares;
	int64_t elsewhere = events->lost_records - reported_lost - in_spares;

	if (in_spares > 0)
		outlet_note(
			trouble(), "samples-lost", as_lost(in_spares),
			"%" PRId64
			" CPU samples or context switches were lost when the task moved to cores outside its first binding; bind it before `trace` starts, and check that `ulimit -l` is not low",
			in_spares);
	if (elsewhere > 0)
		outlet_note(
			trouble(), "samples-lost", as_lost(elsewhere),
			"%" PRId64
			" CPU samples or context switches were lost, because the sampler fell behind; lower --sampling-frequency or --sample-stack-size, or give --cpuctxsw none",
			elsewhere);
	if (throttlings)
		outlet_note(
			trouble(), "samples-throttled", RECORD_NULL,
			"the kernel left out CPU samples, to stay within kernel.perf_event_max_sample_rate; lower --sampling-frequency");
	reported_lost = events->lost_records;
	reported_in_spares = events->lost_in_spares;
	throttlings = 0;
	report_ns = now_ns + 10 * NS_PER_S;
}

void samples_drain(struct perf_set *events)
{
	if (!events->buffers.count)
		return;

	int64_t now_ns = outlet_read_clock();

	is_capturing = outlet_is_capturing();
	perf_read(events, now_ns, take);
	perf_wake_at_samples(events, python_ns && is_capturing && now_ns - python_ns < WAKING_NS);
	pids_flush();
	if (lockstep_home_is_due())
		lockstep_set_home(latest_core);
	runs_cut(now_ns, NS_PER_S, is_capturing);
	if (now_ns > report_ns)
		report_losses(events, now_ns);
}

void samples_finish(struct perf_set *events)
{
	samples_drain(events);
	runs_cut(outlet_read_clock(), 0, is_capturing);
	perf_close(events);
	report_losses(events, 0);
}
