-- The views that every report has. CROSS JOIN keeps `_events` as the outer loop: it has no
-- index, and the planner would otherwise build one for each query.

-- One row: a name that events have, with its role.
-- The generator fills in the two expressions from the roles that the sources declare.
CREATE VIEW names AS
SELECT *, @FAMILY@ AS family
FROM (SELECT name_id, source, kind, name, symbol, domain, category, color, @ROLE@ AS role
      FROM _names);

-- One row: a call, range, mark or piece of GPU work, of any source.
CREATE VIEW events AS
SELECT e.event_id, p.process_id, p.step, p.rank, p.pid, t.tid, n.source, n.name, e.start,
       e.start + e.duration AS end, e.count, e.duration, n.kind, n.role
FROM _events e
CROSS JOIN names n ON n.name_id = e.name_id
CROSS JOIN _threads t ON t.thread_id = e.thread_id
CROSS JOIN _processes p ON p.process_id = t.process_id;

-- One row: a traced program image.
-- The last two columns are nsys's. Where tasks share a pid, as on two hosts, globalPid holds a
-- number above any real one in its place.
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

-- One row: a clock domain, and how it was placed on the timeline.
CREATE VIEW clocks AS
SELECT host, offset_ns, drift_ppm, error_ns, method, clock_domain FROM _clocks;

-- One row: a loss, a doubt, or the reason why a source is empty.
CREATE VIEW diagnostics AS
SELECT rank, severity, code, message, lost, start, end, step FROM _diagnostics
UNION ALL
SELECT rank, severity, code, message, lost, start, end, step FROM _merge_diagnostics;

-- One row: the report as a whole.
CREATE VIEW run AS
SELECT run_id, version, start_utc_ns, (SELECT max(end) FROM _tasks) AS end FROM _run;

-- One row: what tracing is estimated to have cost a task.
-- An event costs two reads of this host's clock and its source's own work, which is taken from the
-- benchmarks in docs/performance.md. GPU work is paid for in the call that launched it.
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
