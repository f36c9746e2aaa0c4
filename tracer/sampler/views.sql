-- CPU samples, scheduling and the node.

-- Columns of the views below:
--   stack_id: Identifies a stack in `stacks`
--   stack: The functions, as `outer;...;leaf`
--   function: The leaf's function. [system.md](system.md#cpu-samples) explains the names in
--     brackets
--   file, line: The leaf's place in the source; NULL without debug information
--   object: The path of the leaf's executable or library; NULL if it has none
--   cpu: The core's number

-- One row: a stack, as its leaf frame and its callers.
--   caller_id: The stack without the leaf; NULL for an outermost frame
--   is_inlined: 1 if the compiler put this call into its caller, else 0
CREATE VIEW stack_frames AS
SELECT s.stack_id, s.caller_id, f.function, f.file, f.line, f.object, f.is_inlined
FROM _stack s CROSS JOIN _frame f ON f.frame_id = s.frame_id;

-- One row: a distinct stack. `stack` is put together for each row that asks for it, so group by
-- `stack_id` first.
CREATE VIEW stacks AS
SELECT leaf.stack_id, leaf.function, leaf.file, leaf.line, leaf.object,
       (WITH RECURSIVE up(caller_id, text) AS (
          SELECT leaf.caller_id, leaf.function
          UNION ALL
          SELECT f.caller_id, f.function || ';' || up.text
          FROM up JOIN stack_frames f ON f.stack_id = up.caller_id)
        SELECT text FROM up WHERE caller_id IS NULL) AS stack
FROM stack_frames leaf;

-- One row: a sample of a running thread.
--   period_ns: The CPU time that the sample stands for
CREATE VIEW samples AS
SELECT p.process_id, p.step, p.rank, p.pid, s.tid, s.time, k.function, k.stack, k.file, k.line,
       k.object, s.cpu, s.period_ns, s.stack_id
FROM _sample s
CROSS JOIN _processes p ON p.process_id = s.process_id
CROSS JOIN stacks k ON k.stack_id = s.stack_id;

-- One row: a sample of a thread that slept or waited. A long sleep has few rows, each with the
-- `time` at which it was last seen. [stacks.md](stacks.md) explains them.
--   cpu: Always NULL
--   period_ns: The wall time that the sample stands for
--   earlier_ns: What the earlier rows of the same sleep stand for; 0 in its first
CREATE VIEW blocked_samples AS
SELECT p.process_id, p.step, p.rank, p.pid, s.tid, s.time, k.function, k.stack, k.file, k.line,
       k.object, NULL AS cpu, s.period_ns, s.stack_id, s.earlier_ns
FROM _blocked_sample s
CROSS JOIN _processes p ON p.process_id = s.process_id
CROSS JOIN stacks k ON k.stack_id = s.stack_id;

-- One row: a moment at which a thread's stack was seen, by a sample or a call path.
--   time: When the thread was seen there
--   activity: As in `last_stacks`
CREATE VIEW seen_stacks AS
SELECT process_id, tid, time, 'running' AS activity, stack_id FROM _sample
UNION ALL SELECT process_id, tid, time, 'running', stack_id FROM _python_stack
UNION ALL SELECT process_id, tid, time, 'blocked', stack_id FROM _blocked_sample
UNION ALL
SELECT t.process_id, t.tid, e.start, 'call', c.stack_id
FROM call_paths c
CROSS JOIN raw_events e ON e.event_id = c.event_id
CROSS JOIN threads t ON t.thread_id = e.thread_id;

-- One row: the last known stack of a thread, also after a hang, a crash or a kill. See
-- [stacks.md](stacks.md#the-last-known-stack).
--   time: When the thread was seen there
--   activity: `running`; `blocked`; or `call` for the call path of a call that began at `time`
CREATE VIEW last_stacks AS
SELECT p.process_id, p.step, p.rank, p.pid, s.tid, s.time, k.function, k.stack, k.file, k.line,
       k.object, s.activity, s.stack_id
FROM (SELECT process_id, tid, max(time) AS time, activity, stack_id FROM seen_stacks
      GROUP BY process_id, tid) s
CROSS JOIN _processes p ON p.process_id = s.process_id
CROSS JOIN stacks k ON k.stack_id = s.stack_id;

-- One row: the stack of an event that has one.
CREATE VIEW backtraces AS
SELECT b.event_id, k.function, k.stack, k.file, k.line, k.object, b.stack_id
FROM _backtrace b CROSS JOIN stacks k ON k.stack_id = b.stack_id;

-- One row: a stretch that a thread ran on a core.
--   waited_ns: How long the thread had been preempted when it got the core
--   end_reason: `blocked`, `preempted` or `exited`; NULL if it ran on
CREATE VIEW cpu_runs AS
SELECT p.process_id, p.step, p.rank, p.pid, r.tid, p.host, r.cpu, r.start, r.time AS end,
       r.time - r.start AS duration, r.waited_ns,
       CASE r.ending WHEN 1 THEN 'blocked' WHEN 2 THEN 'preempted' WHEN 3 THEN 'exited' END
         AS end_reason
FROM _cpu_run r CROSS JOIN _processes p ON p.process_id = r.process_id;

-- One row: a change of the cores that a process's main thread may use. It is always recorded,
-- unless it lasts less than about 0.2 s.
--   cpus, cpu_count: The cores, as in `0-3,8`, and how many they are
CREATE VIEW bindings AS
SELECT p.process_id, p.step, p.rank, p.pid, p.host, b.time, b.cpus, b.cpu_count
FROM _binding b JOIN _processes p USING (process_id);

-- One row: an interval, of about 0.1 s, for 2% or more of which a process's main thread was ready
-- to run but had no core. It is always recorded.
--   cpu_ns, waited_ns: How long it ran, and how long it waited to
CREATE VIEW core_waits AS
SELECT p.process_id, p.step, p.rank, p.pid, p.host, w.start, w.time AS end, w.cpu_ns, w.waited_ns
FROM _core_wait w CROSS JOIN _processes p ON p.process_id = w.process_id;

-- One row: a change of a process's resident memory.
--   bytes: The resident memory from then on
CREATE VIEW resident_memory AS
SELECT p.process_id, p.step, p.rank, p.pid, p.host, m.time, m.bytes
FROM _resident_memory m JOIN _processes p USING (process_id);

-- One row: a node's counter over an interval, or a level at a moment. An amount of 0 has no row.
--   name, device: The counter, and its core, interface or disk, which is NULL for the whole node:
--     see [system.md](system.md#the-node)
--   value, unit: The amount or level, and `ns` or `bytes`
--   per_second: The amount for each second; NULL for a level
CREATE VIEW node_counters AS
SELECT t.host, c.name, c.device, coalesce(c.start, c.time) AS start, c.time AS end, c.value,
       CASE WHEN c.name LIKE 'cpu-%' THEN 'ns' ELSE 'bytes' END AS unit,
       c.value * 1e9 / (c.time - c.start) AS per_second
FROM _node_counter c CROSS JOIN _tasks t ON t.task_id = c.task_id;

-- One row: an interval of a whole GPU, by `--gpu-metrics-devices`. What NVML does not tell is NULL.
--   uuid, smi_index: The GPU, as in `gpu_devices`
--   sm_percent: The share of the multiprocessors' time in which they had work
--   occupancy_percent: The warps that they held, as a share of the most that they can
--   tensor_percent, fp64_percent, fp32_percent: How busy their tensor cores were, and their units for
--     other arithmetic in double and single precision
--   dram_percent: The share of the memory's peak bandwidth that was used
--   pcie_sent_bytes, pcie_received_bytes, nvlink_sent_bytes, nvlink_received_bytes: What the GPU
--     sent and received
--   energy_mj: The energy that it used, in millijoules
--   busy_percent: The share of recent time in which a kernel ran, at `end`
--   throttle: What held its clock down at `end`, between commas: `power cap`, `heat`, `power brake`,
--     `hardware slowdown`, `sync boost` or `clock setting`; empty if nothing did
--   sm_mhz, max_sm_mhz: The multiprocessors' clock at `end`, and the highest that it can be
--   lost_clock_percent: How far `throttle` held the clock below the highest
--   celsius: Its temperature at `end`
CREATE VIEW gpu_counters AS
SELECT t.host, c.uuid, c.smi_index, c.start, c.time AS end, c.time - c.start AS duration,
       c.sm_percent, c.occupancy_percent, c.tensor_percent, c.fp64_percent, c.fp32_percent,
       c.dram_percent,
       CAST(c.pcie_sent_mib * to_bytes AS INTEGER) AS pcie_sent_bytes,
       CAST(c.pcie_received_mib * to_bytes AS INTEGER) AS pcie_received_bytes,
       CAST(c.nvlink_sent_mib * to_bytes AS INTEGER) AS nvlink_sent_bytes,
       CAST(c.nvlink_received_mib * to_bytes AS INTEGER) AS nvlink_received_bytes,
       c.energy_mj, c.busy_percent,
       -- NVML sets the bit of a hardware slowdown also when it names the reason for it.
       CASE WHEN c.throttle NOTNULL THEN substr(
           CASE WHEN c.throttle & 4 THEN ', power cap' ELSE '' END
           || CASE WHEN c.throttle & 96 THEN ', heat' ELSE '' END
           || CASE WHEN c.throttle & 128 THEN ', power brake' ELSE '' END
           || CASE WHEN c.throttle & 200 = 8 THEN ', hardware slowdown' ELSE '' END
           || CASE WHEN c.throttle & 16 THEN ', sync boost' ELSE '' END
           || CASE WHEN c.throttle & 258 THEN ', clock setting' ELSE '' END, 3) END AS throttle,
       c.sm_mhz, c.max_sm_mhz,
       CASE WHEN c.throttle & 510 THEN max(0, 100 - 100.0 * c.sm_mhz / c.max_sm_mhz)
            WHEN c.throttle NOTNULL THEN 0 END AS lost_clock_percent,
       c.celsius
FROM (SELECT *, (time - start) / 1e9 * 1048576 AS to_bytes FROM _gpu_counters) c
CROSS JOIN _tasks t ON t.task_id = c.task_id;

-- One row: all of a GPU's rows in `gpu_counters`.
--   uuid, smi_index: The GPU, as in `gpu_devices`
--   watched_ns: The time that they cover
--   joules, watts: The energy that it used, and its mean power
--   sm_percent, tensor_percent, dram_percent: Their means over that time
--   throttled_percent: The share of that time in which something held its clock down
CREATE VIEW gpu_totals AS
SELECT host, uuid, smi_index, min(start) AS start, max(end) AS end, sum(duration) AS watched_ns,
       sum(energy_mj) / 1e3 AS joules,
       1e6 * sum(energy_mj) / sum(duration * (energy_mj NOTNULL)) AS watts,
       sum(sm_percent * duration) / sum(duration * (sm_percent NOTNULL)) AS sm_percent,
       sum(tensor_percent * duration) / sum(duration * (tensor_percent NOTNULL)) AS tensor_percent,
       sum(dram_percent * duration) / sum(duration * (dram_percent NOTNULL)) AS dram_percent,
       100.0 * sum(duration * (throttle != '')) / sum(duration) AS throttled_percent
FROM gpu_counters GROUP BY host, uuid;

-- One row: a process's use of a core over an interval.
--   program: The process's name, as the kernel has it; NULL if it is not known
--   step, rank: NULL for a process that was not traced
--   cpu_ns: Its CPU time on that core
--   is_exact: 1 if that comes from context switches; 0 if from `/proc`, which has only a thread's
--     latest core
CREATE VIEW node_cpu_use AS
SELECT t.host, u.cpu, u.pid, u.program, p.step, p.rank, u.start, u.time AS end, u.cpu_ns,
       u.is_exact
FROM _node_cpu_use u
CROSS JOIN _tasks t ON t.task_id = u.task_id
LEFT JOIN (SELECT host, pid, step, rank FROM _processes GROUP BY host, pid) p
       ON p.host = t.host AND p.pid = u.pid;

-- One row: another process that ran on a rank's core.
--   rival_pid, rival_program: The other process, as in `node_cpu_use`
--   rival_rank: Its rank; NULL if it was not traced
--   rival_cpu_ns: Its CPU time on that core
--   lost_ns: An estimate: the time that the rank was ready to run and did not, shared out among the
--     core's other users by their CPU time
CREATE VIEW core_rivals AS
WITH waits AS (
  SELECT step, rank, host, cpu, sum(waited_ns) AS waited_ns, min(start) AS start, max(end) AS end
  FROM cpu_runs GROUP BY step, rank, host, cpu),
uses AS (
  SELECT w.step, w.rank, w.host, w.cpu, w.waited_ns, u.pid, max(u.program) AS program,
         u.rank AS rival_rank, u.step IS w.step AND u.rank IS w.rank AS is_own,
         sum(u.cpu_ns) AS cpu_ns
  FROM waits w JOIN node_cpu_use u
    ON u.host = w.host AND u.cpu = w.cpu AND u.end > w.start AND u.start < w.end
  GROUP BY w.step, w.rank, w.host, w.cpu, u.pid),
shares AS (
  SELECT *, 1.0 * cpu_ns / sum(cpu_ns) OVER (PARTITION BY step, rank, host, cpu) AS share
  FROM uses WHERE NOT is_own)
SELECT step, rank, host, cpu, pid AS rival_pid, program AS rival_program, rival_rank,
       cpu_ns AS rival_cpu_ns, min(cpu_ns, CAST(waited_ns * share AS INTEGER)) AS lost_ns
FROM shares;
