-- The views that every report has. CROSS JOIN keeps `_events` as the outer loop: it has no
-- index, and the planner would otherwise build one for each query.

-- Columns of every view:
--   event_id: The event, as in `events`
--   process_id: A row of `processes`. Unlike `pid` and `tid`, the `_id` columns are unique across
--     hosts
--   step: The run's launches and spawned worlds, from 0
--   rank: In `MPI_COMM_WORLD`; without MPI, the launcher's task id, or 0. So is every column that
--     names a rank, but for those that say otherwise
--   program: The program's base name
--   pid, tid: The operating system's ids of the process and the thread. GPU work has the thread
--     that launched it
--   host: The host's name
--   source: What recorded the event: a source of `-t`, where `cuda` is the host's calls and `gpu`
--     the device's work
--   start, time: Nanoseconds from the run's start, on the merged clock
--   end: The same; NULL if no end was seen
--   duration: `end - start`, in nanoseconds; NULL if no end was seen
--   device: The process's own CUDA index of the GPU

-- Columns of the views below:
--   name: The call's, range's or kernel's name
--   kind: What sort of event it is within its source, such as `push-pop` or `kernel`
--   role: What the event means: see [Roles](#roles)

-- One row: a name that events have, with its role.
--   name_id: Identifies the row
--   symbol: The mangled name; NULL unless `name` was demangled
--   domain: NVTX's domain, or the kernel of a launch; else NULL
--   category, color: NVTX's category and ARGB color; NULL if the program gave none
--   family: The role's family
CREATE VIEW names AS
-- The generator fills in the two expressions from the roles that the sources declare.
SELECT *, @FAMILY@ AS family
FROM (SELECT name_id, source, kind, name, symbol, domain, category, color, @ROLE@ AS role
      FROM _names);

-- One row: a call, range, mark or piece of GPU work, of any source.
--   event_id: Identifies the event. A thread's own events have consecutive ids, in the order of
--     their starts
--   count: 1, except for a loop of polling calls that was folded into one event
CREATE VIEW events AS
SELECT e.event_id, p.process_id, p.step, p.rank, p.pid, t.tid, n.source, n.name, e.start,
       e.start + e.duration AS end, e.count, e.duration, n.kind, n.role
FROM _events e
CROSS JOIN names n ON n.name_id = e.name_id
CROSS JOIN _threads t ON t.thread_id = e.thread_id
CROSS JOIN _processes p ON p.process_id = t.process_id;

-- One row: a traced program, from its `fork` or `exec` to its end or its next `exec`.
--   process_id: Identifies the row
--   command: The command line
--   exit_status: NULL unless the process was seen to exit
--   signal: The number of the signal that killed it; else NULL
--   end_reason: `exit`, `exec`, `kill`, `capture-stopped` (recording ended first), `cut-short` (the
--     log ends first) or `unknown` (it is gone, and nobody saw its status)
--   parent_pid: The parent's `pid`
--   globalPid: nsys's id of the process. Where tasks share a pid, as on two hosts, it holds a
--     number above 4,194,304 in the pid's place
--   name: `program`, under nsys's name for it
CREATE VIEW processes AS
SELECT process_id, step, rank, pid, program, command, host, exit_status, signal, end_reason,
       parent_pid, start, end,
       (1 << 24 | CASE WHEN pid IN (SELECT pid FROM _processes GROUP BY pid
                                    HAVING min(task_id) != max(task_id))
                       THEN (1 << 22) + process_id ELSE pid END) << 24 AS globalPid,
       program AS name
FROM _processes;

-- One row: a time that a thread waited for the recorder.
CREATE VIEW stalls AS
SELECT p.process_id, p.step, p.rank, p.pid, s.tid, s.start, s.time AS end
FROM _stall s JOIN _processes p USING (process_id);

-- One row: a clock domain, and how it was placed on the timeline. A domain is the processes that
-- share a boot and a time namespace, which is usually a host.
--   offset_ns: How far its raw monotonic clock was ahead of the reference's, when its first task
--     began
--   drift_ppm: How much faster it ran, on average, in parts per million
--   error_ns: The most that any of its times can be off against the reference; NULL if there is no
--     bound
--   method: What placed it: see [clocks.md](clocks.md)
--   clock_domain: Identifies the domain
CREATE VIEW clocks AS
SELECT host, offset_ns, drift_ppm, error_ns, method, clock_domain FROM _clocks;

-- One row: a loss, a doubt, or the reason why a source is empty.
--   step, rank: Whom it is about; NULL for the run as a whole
--   severity: `info`, `warning` or `error`
--   code: A fixed word for the case: see [recording.md](recording.md#when-things-go-wrong)
--   message: What happened, in words
--   lost: How many events were lost; NULL or 0 if none were counted
--   start, end: The time that it is about, in nanoseconds from the run's start; NULL if it is about
--     none
CREATE VIEW diagnostics AS
SELECT rank, severity, code, message, lost, start, end, step FROM _diagnostics
UNION ALL
SELECT rank, severity, code, message, lost, start, end, step FROM _merge_diagnostics;

-- One row: the report as a whole.
--   run_id: The same in every file of a run
--   version: Of the `trace` that wrote the file
--   start_utc_ns: Unix time at time 0, in nanoseconds
--   end: The last record of any task, in nanoseconds from the run's start
CREATE VIEW run AS
SELECT run_id, version, start_utc_ns, (SELECT max(end) FROM _tasks) AS end FROM _run;

-- One row: what tracing is estimated to have cost a task. An event costs two reads of the host's
-- clock and its source's own work, as measured in [performance.md](performance.md). GPU work is
-- paid for in the call that launched it.
--   wall_ns: How long the task was traced
--   events: How many events it has, counting each call of a loop of polls
--   events_ns: Their estimated cost
--   stall_ns: The time that its threads waited for the recorder
--   recorder_cpu_ns: The recorder's CPU time; NULL if it is not known
--   percent: Those three costs, in percent of `wall_ns`; NULL if one is not known
CREATE VIEW overhead AS
WITH work(source, ns) AS (VALUES ('nvtx', 20), ('mpi', 35), ('cuda', 400), ('gpu', 1150)),
costs AS (
  SELECT task_id, min(tick_read_ns) AS tick_read_ns, max(recorder_cpu_ns) AS recorder_cpu_ns
  FROM _cost GROUP BY task_id
), counts AS (
  SELECT p.task_id, n.source, sum(e.count) AS events
  FROM (SELECT thread_id, name_id, sum(count) AS count FROM _events GROUP BY 1, 2) e
  CROSS JOIN _names n ON n.name_id = e.name_id
  CROSS JOIN _threads t ON t.thread_id = e.thread_id
  CROSS JOIN _processes p ON p.process_id = t.process_id
  GROUP BY 1, 2
), stalls AS (
  SELECT task_id, sum(time - _stall.start) AS ns
  FROM _stall JOIN _processes USING (process_id) GROUP BY 1
), tasks AS (
  SELECT t.step, t.rank, t.end - t.start AS wall_ns, ifnull(sum(n.events), 0) AS events,
         CAST(total(n.events * (2 * c.tick_read_ns + ifnull(w.ns, 35))) AS INTEGER) AS events_ns,
         ifnull(s.ns, 0) AS stall_ns, c.recorder_cpu_ns
  FROM _tasks t
  LEFT JOIN costs c USING (task_id)
  LEFT JOIN stalls s USING (task_id)
  LEFT JOIN counts n USING (task_id)
  LEFT JOIN work w USING (source)
  GROUP BY t.task_id
)
SELECT *, round(100.0 * (events_ns + stall_ns + recorder_cpu_ns) / wall_ns, 2) AS percent
FROM tasks;
