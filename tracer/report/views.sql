-- The views that every report has. CROSS JOIN keeps `_events` as the outer loop: it has no
-- index, and the planner would otherwise build one for each query.

CREATE VIEW events AS
SELECT e.event_id, p.process_id, p.step, p.rank, p.pid, t.tid, n.source, n.name, e.start,
       e.start + e.duration AS end, e.count, e.duration, n.kind
FROM _events e
CROSS JOIN _names n ON n.name_id = e.name_id
CROSS JOIN _threads t ON t.thread_id = e.thread_id
CROSS JOIN _processes p ON p.process_id = t.process_id;

CREATE VIEW processes AS
SELECT process_id, step, rank, pid, program, command, host, exit_status, signal, end_reason,
       parent_pid, start, end
FROM _processes;

CREATE VIEW stalls AS
SELECT p.process_id, p.step, p.rank, p.pid, s.tid, s.start, s.time AS end
FROM _stall s JOIN _processes p USING (process_id);

CREATE VIEW clocks AS
SELECT host, offset_ns, drift_ppm, error_ns, method, clock_domain FROM _clocks;

CREATE VIEW diagnostics AS
SELECT rank, severity, code, message, lost, start, end, step FROM _diagnostics
UNION ALL
SELECT rank, severity, code, message, lost, start, end, step FROM _merge_diagnostics;

CREATE VIEW run AS
SELECT run_id, version, start_utc_ns, (SELECT max(end) FROM _tasks) AS end FROM _run;
