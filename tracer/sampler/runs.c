#include "tracer/sampler/runs.h"

#include <sched.h>

#include "base/map.h"
#include "tracer/sampler/outlet.h"
#include "tracer/sampler/pids.h"

enum ending {
	RAN_ON,
	BLOCKED,
	PREEMPTED,
	EXITED,
};

enum {
	MAX_REMEMBERED_THREADS = 64 * 1024,
};

struct run {
	uint32_t pid;
	uint32_t tid;
	int64_t start_ns; /* 0: no thread of the task is known to be on this core */
	int64_t waited_ns;
};

static struct run runs[CPU_SETSIZE];
static struct map preempted_ns; /* by tid; 0 unless it is waiting for a core */

static int64_t *preempted_since(uint32_t tid)
{
	if (preempted_ns.count > MAX_REMEMBERED_THREADS)
		map_clear(&preempted_ns);
	return map_at(&preempted_ns, &tid, sizeof(tid));
}

static void end_run(int cpu, int64_t end_ns, enum ending ending, bool is_capturing)
{
	struct run *run = &runs[cpu];

	if (run->start_ns && is_capturing)
		outlet_write(run->pid, outlet_ticks(end_ns),
			     FACT_CPU_RUN(.tid = pids_own_tid(run->tid), .cpu = cpu,
					  .start = outlet_ticks(run->start_ns),
					  .waited_ns = run->waited_ns, .ending = ending));
	run->start_ns = run->start_ns && ending == RAN_ON ? end_ns : 0;
	run->waited_ns = 0;
}

void runs_take(const struct perf_record *record, bool is_capturing)
{
	uint32_t type = record->header->type;
	uint16_t flags = record->header->misc;
	struct run *run = &runs[record->cpu];

	if (type == PERF_RECORD_LOST) {
		run->start_ns = 0;
		map_clear(&preempted_ns);
	} else if (type == PERF_RECORD_EXIT) {
		end_run(record->cpu, record->host_ns, EXITED, is_capturing);
	} else if (type == PERF_RECORD_SWITCH && flags & PERF_RECORD_MISC_SWITCH_OUT) {
		bool is_preempted = flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

		end_run(record->cpu, record->host_ns, is_preempted ? PREEMPTED : BLOCKED,
			is_capturing);
		*preempted_since(record->tid) = is_preempted ? record->host_ns : 0;
	} else if (type == PERF_RECORD_SWITCH) {
		int64_t since_ns = *preempted_since(record->tid);

		*run = (struct run){record->pid, record->tid, record->host_ns,
				    since_ns ? record->host_ns - since_ns : 0};
	} else if (type == PERF_RECORD_COMM && flags & PERF_RECORD_MISC_COMM_EXEC) {
		/* The events are turned on within the first exec, on a thread that is running. */
		end_run(record->cpu, record->host_ns, RAN_ON, is_capturing);
		*run = (struct run){record->pid, record->tid, record->host_ns, 0};
	}
}

void runs_cut(int64_t now_ns, int64_t age_ns, bool is_capturing)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (runs[cpu].start_ns && (now_ns - runs[cpu].start_ns > age_ns || !is_capturing))
			end_run(cpu, now_ns, RAN_ON, is_capturing);
}
