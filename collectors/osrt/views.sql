-- Columns of the views below:
--   kind: `io`, `lock` or `wait`
--   name: The function's name
--   path: The file or socket; NULL for a call on none
--   bytes: Read or written; NULL for a call that moves none

-- One row: a call of the C library that took at least `--osrt-threshold`.
--   error: `errno`, which is `ECANCELED` if the call was cancelled or an exception left it; NULL on
--     success
--   address: Of the lock, condition variable or the like; else NULL
--   stack_id: Its backtrace, in `stacks`; NULL without one
CREATE VIEW osrt_calls AS
SELECT e.event_id, p.process_id, p.step, p.rank, p.pid, t.tid, n.kind, n.name, e.start,
       e.start + e.duration AS end, e.duration, c.path, c.bytes, c.error, c.address,
       b.stack_id
FROM _osrt_call c
CROSS JOIN _events e ON e.event_id = c.event_id
CROSS JOIN _names n ON n.name_id = e.name_id
CROSS JOIN _threads t ON t.thread_id = e.thread_id
CROSS JOIN _processes p ON p.process_id = t.process_id
LEFT JOIN _backtrace b ON b.event_id = c.event_id;

-- One row: the calls of one name and path in a thread, over the threshold and under it.
--   calls, short_calls: How many there were, and how many of those were too short to be events
--   total_ns: Their time
--   errors: How many failed
CREATE VIEW osrt_totals AS
SELECT process_id, step, rank, pid, tid, kind, name, path, sum(calls) AS calls,
       sum(short_calls) AS short_calls, sum(total_ns) AS total_ns, sum(bytes) AS bytes,
       sum(errors) AS errors
FROM (SELECT process_id, tid, kind, name, path, 1 AS calls, 0 AS short_calls,
             duration AS total_ns, bytes, error IS NOT NULL AS errors
      FROM osrt_calls
      UNION ALL
      SELECT process_id, tid, kind, name, path, calls, calls, total_ns, bytes, errors
      FROM _osrt_tally)
JOIN _processes USING (process_id)
GROUP BY process_id, tid, name, path;

-- One row: a call on a file or socket, or some that were too short to be events.
--   event_id: The call; NULL for short ones
--   start, end: Of the call. For short ones, both are when they were counted
--   calls, errors: How many there were, and how many failed
--   short_ns: The time of the short ones; NULL for an event
--   is_read: 1 for a call that reads, else 0
CREATE VIEW file_calls AS
SELECT event_id, process_id, step, rank, name, path, c.start, c.end, calls, errors, short_ns, bytes,
       name GLOB '*read*' OR name GLOB 'recv*' OR name GLOB '*get*' AS is_read
FROM (SELECT event_id, process_id, name, path, start, end, 1 AS calls, error IS NOT NULL AS errors,
             NULL AS short_ns, bytes
      FROM osrt_calls WHERE kind = 'io'
      UNION ALL
      SELECT NULL, process_id, name, path, time, time, calls, errors, total_ns, bytes
      FROM _osrt_tally WHERE kind = 'io') c
CROSS JOIN _processes USING (process_id);
