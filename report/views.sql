-- The views that every report has. CROSS JOIN keeps `_events` as the outer loop: it has no
-- index, and the planner would otherwise build one for each query.

-- Columns of every view:
--   event_id: The event, as in `events`
--   process_id: A row of `processes`. Unlike `pid` and `tid`, the `_id` columns are unique across
--     hosts
--   step: The run's launches and spawned worlds, from 0
--   rank: In `MPI_COMM_WORLD`; without MPI, the launcher's task id, or 0. So is every column that
--     names a rank, but for those that say otherwise
--   program: The program's base name. For a script that is its own name, and for `python -m` the
--     module
--   pid, tid: The operating system's ids of the process and the thread. GPU work has the thread
--     that launched it
--   host: The host's name
--   source: What recorded the event: see [Sources](#sources). `cuda` is the host's calls, and `gpu`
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

-- One row: an event as it is stored, which is quicker to read than `events`.
--   thread_id, name_id: A row of `threads`, and one of `names`
--   count: As in `events`
CREATE VIEW raw_events AS
SELECT event_id, thread_id, name_id, start, duration, count FROM _events;

-- One row: a thread that recorded, or that launched GPU work.
--   thread_id: Identifies the row
--   name: The kernel's name for it at its first event; NULL if that is not known
CREATE VIEW threads AS SELECT thread_id, process_id, tid, name FROM _threads;

-- One row: what a launcher started once, with all its descendants.
--   task_id: Identifies the row
--   rank: The launcher's id of the task
--   task_count: How many tasks the step has; NULL if that is not known
--   end: The time of its last record
--   complete: 0 if the task was killed with its recorder, or still runs; else 1
CREATE VIEW tasks AS
SELECT task_id, step, rank, task_count, host, start, end, complete FROM _tasks;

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
--   executable: For a script, its interpreter, such as `python3`; else the same as `program`
--   name: `executable`, under nsys's name for it
--   task_id: A row of `tasks`
--   world_size: The size of `MPI_COMM_WORLD`; NULL without MPI
CREATE VIEW processes AS
SELECT process_id, step, rank, pid, program, command, host, exit_status, signal, end_reason,
       parent_pid, start, end,
       (1 << 24 | CASE WHEN pid IN (SELECT pid FROM _processes GROUP BY pid
                                    HAVING min(task_id) != max(task_id))
                       THEN (1 << 22) + process_id ELSE pid END) << 24 AS globalPid,
       ifnull(executable, program) AS name, task_id, world_size,
       ifnull(executable, program) AS executable
FROM _processes LEFT JOIN _executables USING (process_id);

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
--   lost: How many events were lost; NULL if none were counted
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
