-- What a report means, for any SQLite client; docs/analysis.md explains it. `trace analyze` finds
-- the same waits in C (needs.c, waits.c), several times as fast, and a test compares the two.
-- SQLite expands a view or a WITH table anew wherever it is named, so the large ones are named seldom.

-- What the tasks say of the times when nothing was kept.
CREATE VIEW _task_notes AS
SELECT task_id, code, message, start, end
FROM _diagnostics
JOIN (SELECT task_id, step, rank FROM _tasks UNION SELECT task_id, step, rank FROM _processes)
     USING (step, rank)
WHERE code IN ('duration', 'keep-last', 'paused', 'ended-before-delay', 'range-never-opened',
               'max-size', 'disk-full', 'write-failed', 'recorder-died');

-- Each process, from its start to the last that is known of it. A pause hides no event's end, so an
-- event without one lasted at least until this `end`.
CREATE VIEW _lives AS
SELECT p.process_id, p.task_id, p.step, p.rank, p.start,
       max(p.start, min(coalesce(p.end, k.end, p.start), ifnull(s.start, 1 << 62))) AS end
FROM _processes p
LEFT JOIN _tasks k USING (task_id)
LEFT JOIN (SELECT task_id, min(start) AS start FROM _task_notes
           WHERE code IN ('max-size', 'disk-full', 'write-failed', 'recorder-died')
           GROUP BY task_id) s
       USING (task_id);

-- The first release did not store when a window opened or MPI_Pcontrol resumed, so for its runs
-- the events have to tell. A killed task left no note of its delay, but it lacks MPI_Init.
CREATE VIEW _inferred_gaps AS
WITH notes AS (
    SELECT * FROM _task_notes WHERE task_id NOT IN (SELECT task_id FROM _window)
), late AS (
    SELECT task_id, message GLOB '*inner*' AS ends_early FROM notes
    WHERE code = 'ended-before-delay' OR message GLOB '*--delay*' OR message GLOB 'an inner*'
    UNION
    SELECT task_id, 0 FROM _processes
    WHERE world_size IS NOT NULL AND task_id NOT IN (SELECT task_id FROM _window)
      AND NOT EXISTS (SELECT 1 FROM names WHERE role = 'init')
      AND task_id NOT IN (SELECT task_id FROM notes WHERE code IN ('paused', 'keep-last'))
), seen AS (
    SELECT task_id, min(first) AS first, max(last) AS last
    FROM (SELECT thread_id, min(start) AS first, max(start + ifnull(duration, 0)) AS last
          FROM (SELECT 1 FROM late LIMIT 1) CROSS JOIN _events GROUP BY thread_id)
    CROSS JOIN _threads USING (thread_id) CROSS JOIN _processes USING (process_id)
    GROUP BY task_id
), pausing AS (
    SELECT task_id, start FROM notes WHERE message GLOB '*MPI_Pcontrol*' LIMIT -1
)
SELECT process_id, CASE WHEN is_tail THEN last ELSE -1 << 62 END AS start,
       CASE WHEN is_tail OR first IS NULL THEN 1 << 62 ELSE first END AS end
FROM late LEFT JOIN seen USING (task_id) JOIN _processes USING (task_id)
JOIN (SELECT 0 AS is_tail UNION ALL SELECT 1) ON NOT is_tail OR ends_early AND last IS NOT NULL
UNION ALL
SELECT p.process_id, e.start + e.duration, ifnull(n.start, 1 << 62)
FROM (SELECT 1 FROM pausing LIMIT 1)
CROSS JOIN _events e
CROSS JOIN _threads t ON t.thread_id = e.thread_id
CROSS JOIN _processes p ON p.process_id = t.process_id
CROSS JOIN pausing z ON z.task_id = p.task_id AND z.start <= e.start + e.duration
LEFT JOIN _events n ON n.event_id = e.event_id + 1 AND n.thread_id = e.thread_id
WHERE e.name_id IN (SELECT name_id FROM _names WHERE source = 'mpi' AND name = 'MPI_Pcontrol')
  AND ifnull(n.name_id, e.name_id) = e.name_id;

-- What --keep-last let go: all before its last cut, but for the windows of --save-on-stall.
CREATE VIEW _trimmed AS
SELECT task_id, g.start, min(g.end, n.end) AS end
FROM (SELECT task_id, end AS start,
             lead(start, 1, 1 << 62) OVER (PARTITION BY task_id ORDER BY end) AS end
      FROM (SELECT task_id, start, end FROM _saved
            UNION ALL SELECT task_id, -1 << 62, -1 << 62 FROM _tasks)) g
JOIN _task_notes n USING (task_id)
WHERE n.code = 'keep-last' AND g.start < min(g.end, n.end);

-- The times when a process kept no events. They may overlap. In some of them --summary goes on.
CREATE VIEW _gaps AS
WITH of_tasks AS (
    SELECT task_id, start, end, stops_totals FROM (
        SELECT task_id, is_open, time AS start, stops_totals,
               lead(time, 1, 1 << 62) OVER (PARTITION BY task_id, stops_totals ORDER BY time) AS end
        FROM (SELECT task_id, time, is_open, 1 AS stops_totals FROM _window
              UNION ALL SELECT task_id, time, is_on, 0 FROM _keeping))
    WHERE NOT is_open
    UNION ALL SELECT task_id, start, 1 << 62, 1 FROM _task_notes WHERE code = 'duration'
    UNION ALL SELECT task_id, start, end, 0 FROM _trimmed
), switches AS (
    SELECT process_id, time, is_paused, 'program' AS cause FROM _pause
    UNION ALL
    SELECT process_id, CASE WHEN is_end THEN end ELSE start END, is_end, 'range'
    FROM capture_ranges JOIN (SELECT 0 AS is_end UNION ALL SELECT 1) ON NOT is_end OR end IS NOT NULL
    UNION ALL
    SELECT process_id, -1 << 62, 1, 'range' FROM _processes
    WHERE process_id IN (SELECT process_id FROM _awaits_range
                         UNION ALL SELECT process_id FROM _capture_switch)
       OR process_id NOT IN (SELECT process_id FROM _threads) AND task_id IN (
           SELECT task_id FROM _task_notes
           WHERE code = 'range-never-opened' OR message GLOB '*--capture-range*')
)
SELECT p.process_id, g.start, g.end, stops_totals FROM of_tasks g JOIN _processes p USING (task_id)
UNION ALL
SELECT process_id, start, end, cause = 'program' FROM (
    SELECT process_id, is_paused, cause, time AS start,
           lead(time, 1, 1 << 62) OVER (PARTITION BY process_id, cause ORDER BY time) AS end
    FROM switches)
WHERE is_paused
UNION ALL
SELECT *, 0 FROM _inferred_gaps;

-- The times in which a process kept events, and with `is_totals` those in which it kept totals.
CREATE VIEW _kept AS
WITH outside AS (
    SELECT process_id, start, end, stops_totals FROM _gaps
    UNION ALL
    SELECT process_id, CASE WHEN is_after THEN end ELSE -1 << 62 END,
           CASE WHEN is_after THEN 1 << 62 ELSE start END, 1
    FROM _lives CROSS JOIN (SELECT 0 AS is_after UNION ALL SELECT 1)
    LIMIT -1
), summed AS (
    SELECT process_id, s.end FROM _summaries s JOIN _processes USING (task_id)
), unrecorded AS (
    SELECT process_id, is_totals, start, end
    FROM outside CROSS JOIN (SELECT 0 AS is_totals UNION ALL SELECT 1)
    WHERE NOT is_totals OR stops_totals AND process_id IN (SELECT process_id FROM summed)
    UNION ALL SELECT process_id, 1, end, 1 << 62 FROM summed
)
SELECT process_id, is_totals, resumed AS start, start AS end
FROM (SELECT process_id, is_totals, start,
             max(end) OVER (PARTITION BY process_id, is_totals ORDER BY start
                            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS resumed
      FROM unrecorded) g
WHERE g.start > g.resumed;

-- One row: a time in which a process's events, or under `--summary` its totals, were being kept.
-- Every share is of this time. A process has several rows if recording was paused, and none if it
-- was never on.
--   end: The end of that time; never NULL
CREATE VIEW recorded AS
SELECT process_id, p.step, p.rank, k.start, k.end
FROM _kept k CROSS JOIN _processes p USING (process_id)
WHERE is_totals OR p.task_id NOT IN (SELECT task_id FROM _summaries);

-- One row: a time in which a process's events were being kept. Without `--summary` it is the same
-- as `recorded`.
--   end: The end of that time; never NULL
CREATE VIEW recorded_events AS
SELECT process_id, p.step, p.rank, k.start, k.end
FROM _kept k CROSS JOIN _processes p USING (process_id) WHERE NOT is_totals;

-- One row: what tracing is estimated to have cost a task. An event costs two reads of the host's
-- clock and its source's own work, as measured in [performance.md](performance.md). GPU work is
-- paid for in the call that launched it.
--   wall_ns: How long the task was traced
--   events: How many events it has, counting each call of a loop of polls
--   events_ns: Their estimated cost, summed over its threads
--   stall_ns: The time that its threads waited for the recorder, summed likewise
--   recorder_cpu_ns: The recorder's CPU time; NULL if it is not known
--   percent: What the thread that paid most paid, in percent of `recorded_ns`: for its events, and
--     for its stalls or the recorder's CPU time, whichever is more. NULL if a cost is not known
--   recorded_ns: The time in which any of the task's processes was recorded
CREATE VIEW overhead AS
WITH costs AS (
    SELECT task_id, min(tick_read_ns) AS tick_read_ns, max(recorder_cpu_ns) AS recorder_cpu_ns
    FROM _cost GROUP BY task_id
), counts AS (
    SELECT thread_id, sum(e.count) AS events,
           sum(e.count * CASE family WHEN 'annotation' THEN 20 WHEN 'device-call' THEN 400
                                     WHEN 'device-work' THEN 1150 ELSE 35 END) AS work_ns
    FROM (SELECT * FROM (SELECT thread_id, name_id, sum(count) AS count FROM _events GROUP BY 1, 2)
          WHERE thread_id NOT IN (SELECT thread_id FROM _summaries JOIN _processes USING (task_id)
                                  JOIN _threads USING (process_id))
          UNION ALL SELECT thread_id, name_id, calls FROM _totals) e
    CROSS JOIN names USING (name_id) GROUP BY thread_id
), paid AS (
    SELECT task_id, events, work_ns + 2 * events * tick_read_ns AS events_ns,
           ifnull(stall_ns, 0) AS stall_ns, recorder_cpu_ns
    FROM _threads CROSS JOIN _processes USING (process_id)
    LEFT JOIN counts USING (thread_id)
    LEFT JOIN costs USING (task_id)
    LEFT JOIN (SELECT process_id, tid, max(ns) AS stall_ns FROM (
                   SELECT process_id, tid, sum(time - start) AS ns FROM _stall GROUP BY 1, 2
                   UNION ALL
                   SELECT process_id, tid, sum(total_ns) FROM time_totals WHERE measure = 'stall'
                   GROUP BY 1, 2)
               GROUP BY 1, 2)
         USING (process_id, tid)
), sums AS (
    SELECT task_id, sum(events) AS events, sum(events_ns) AS events_ns, sum(stall_ns) AS stall_ns,
           max(ifnull(events_ns, 0) + max(stall_ns, recorder_cpu_ns)) AS worst_ns
    FROM paid GROUP BY task_id
), bases AS (
    SELECT task_id, sum(max(0, end - max(start, ifnull(covered, start)))) AS recorded_ns
    FROM (SELECT task_id, r.start, r.end,
                 max(r.end) OVER (PARTITION BY task_id ORDER BY r.start
                                  ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered
          FROM recorded r CROSS JOIN _processes USING (process_id))
    GROUP BY task_id
)
SELECT step, rank, end - start AS wall_ns, ifnull(events, 0) AS events,
       CAST(ifnull(events_ns, 0) AS INTEGER) AS events_ns, ifnull(stall_ns, 0) AS stall_ns,
       recorder_cpu_ns,
       min(100.0, round(100.0 * ifnull(worst_ns, recorder_cpu_ns) / recorded_ns, 2)) AS percent,
       ifnull(recorded_ns, 0) AS recorded_ns
FROM _tasks LEFT JOIN costs USING (task_id) LEFT JOIN sums USING (task_id)
LEFT JOIN bases USING (task_id);

-- `clock` is the same for tasks that share one. An error without a bound is taken as 10 ms.
CREATE VIEW _task_clocks AS
SELECT k.task_id, ifnull(c.rowid, 0) AS clock, ifnull(c.error_ns, 10000000) AS error_ns
FROM _tasks k LEFT JOIN _clocks c ON c.clock_domain = k.clock_domain LIMIT -1;

CREATE VIEW _thread_clocks AS
SELECT thread_id, clock, error_ns
FROM _threads CROSS JOIN _processes USING (process_id) JOIN _task_clocks USING (task_id);

-- A probe's message is the one that a receive takes within the next few calls.
CREATE VIEW _probed_sends AS
SELECT f.event_id, m.send_event
FROM (SELECT 1 FROM _mpi_found LIMIT 1)
CROSS JOIN messages m
CROSS JOIN _mpi_found f ON f.event_id BETWEEN m.recv_post_event - 4 AND m.recv_post_event - 1
WHERE f.tag = m.tag AND f.bytes = m.bytes;

CREATE VIEW _collective_calls AS
SELECT event_id, comm, instance, root FROM _mpi_collective
UNION ALL SELECT event_id, comm, instance, root FROM _mpi_started_collective;

-- The calls that completed non-blocking collectives.
CREATE VIEW _collective_ends AS
SELECT event_id, request FROM _mpi_taken
WHERE request IN (SELECT event_id FROM _mpi_collective)
   OR request IN (SELECT event_id FROM _mpi_started_collective);

-- Call `event_id` could not end before call `late_event` began. `kind` counts from 0, as below.
CREATE VIEW _needs AS
WITH arrivals AS (
    SELECT comm_id, instance, event_id, start, rank = root AS is_root FROM collectives
    WHERE comm_id IS NOT NULL AND instance IS NOT NULL
    UNION ALL
    SELECT (SELECT -comm_id FROM _mpi_handles WHERE slot = process_id << 32), step, event_id, start, 0
    FROM events WHERE source = 'mpi' AND name = 'MPI_Finalize'
), meetings AS (
    SELECT event_id, last_value(event_id) OVER members AS last_event,
           max(CASE WHEN is_root THEN event_id END) OVER members AS root_event
    FROM arrivals
    WINDOW members AS (PARTITION BY comm_id, instance ORDER BY start, event_id
                       ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
)
SELECT 0 AS kind, recv_event AS event_id, send_event AS late_event FROM messages
UNION ALL SELECT 0, event_id, send_event FROM _probed_sends
UNION ALL SELECT kind, event_id, late_event FROM _nccl_needs
UNION ALL SELECT 1, send_done_event, recv_post_event FROM messages
UNION ALL
SELECT 2, ifnull(d.event_id, m.event_id), CASE WHEN for_root THEN root_event ELSE last_event END
FROM meetings m
LEFT JOIN _collective_ends d ON d.request = m.event_id
CROSS JOIN (SELECT 0 AS for_root UNION ALL SELECT 1);

-- Call `event_id` outlasted its window, and the process of `late_thread` had not come to its side of
-- it when its own window closed at `late_start`. `kind` is as in _needs.
CREATE VIEW _cut_needs AS
WITH closings AS (
    SELECT process_id, r.step, r.rank, r.start, r.end
    FROM recorded_events r CROSS JOIN _processes p USING (process_id) JOIN _lives l USING (process_id)
    WHERE p.world_size IS NOT NULL AND (r.end < l.end OR p.end_reason = 'capture-stopped')
    LIMIT -1
), outlasting AS (
    SELECT e.event_id, e.start, e.start + e.duration AS end
    FROM (SELECT 1 FROM closings LIMIT 1) CROSS JOIN _events e
    CROSS JOIN (SELECT thread_id, end FROM closings JOIN _threads USING (process_id) LIMIT -1) c
            ON c.thread_id = e.thread_id
    WHERE e.start < c.end AND e.start + e.duration > c.end
    LIMIT -1
), unmet AS (
    SELECT o.*, comm_id, instance, rank, root
    FROM outlasting o
    CROSS JOIN (SELECT event_id, comm_id, instance, rank, root FROM collectives
                WHERE name IN (SELECT name FROM names WHERE role IN ('collective', 'broadcast'))
                LIMIT -1) USING (event_id)
    LIMIT -1
), absent AS (
    SELECT comm_id, instance, root, m.step, min(m.rank) AS first, max(m.rank = root) AS has_root
    FROM (SELECT DISTINCT comm_id, instance, root FROM unmet) JOIN communicator_members m USING (comm_id)
    -- NOT IN would search all rows for a NULL.
    WHERE ((comm_id, instance, m.step, m.rank) IN (SELECT comm_id, instance, step, rank FROM collectives))
          IS NOT TRUE
    GROUP BY comm_id, instance, root, m.step
), partners AS (
    SELECT 0 AS kind, o.*, step, src_rank AS rank
    FROM outlasting o CROSS JOIN (SELECT * FROM messages WHERE send_event IS NULL LIMIT -1) m
         ON m.recv_event = o.event_id
    UNION ALL
    -- A send need not wait. So the call must be too long for moving its data, even at 100 MB/s.
    SELECT 1, o.*, dst_step, dst_rank
    FROM outlasting o CROSS JOIN (SELECT * FROM messages WHERE recv_event IS NULL LIMIT -1) m
         ON m.send_done_event = o.event_id
    LEFT JOIN (SELECT recv_event, sum(bytes) AS bytes FROM messages WHERE bytes > 65536 GROUP BY 1) r
           ON r.recv_event = o.event_id
    WHERE o.end - o.start > 10 * (m.bytes + ifnull(r.bytes, 0))
    UNION ALL
    -- A root needs all others, and they need it.
    SELECT 2, event_id, start, end, a.step, CASE WHEN u.root != u.rank THEN u.root ELSE first END
    FROM unmet u JOIN absent a ON (a.comm_id, a.instance) = (u.comm_id, u.instance) AND a.root IS u.root
    WHERE u.root IS NULL OR u.root = u.rank OR has_root
    LIMIT -1
)
-- Of several, the last to close; but a receiver only if there is nobody else.
SELECT kind, event_id, late_thread, late_start
FROM (SELECT kind, event_id, thread_id AS late_thread, c.end AS late_start,
             max(c.end + (kind != 1) * (1 << 62))
      FROM partners p JOIN closings c USING (step, rank) JOIN _threads USING (process_id)
      WHERE c.end > p.start AND c.end < p.end
      GROUP BY event_id);

-- One row: a time that an MPI call or a kernel of NCCL's waited for another rank. A call that ends
-- a loop of polls 20 us apart or less has waited since the loop began.
--   event_id, name: The call or kernel that waited
--   kind: `late-sender`, `late-receiver` or `collective-wait`
--   start, end, wait_ns: When the wait began and ended, and its length
--   late_event, late_step, late_rank, late_program: The call or kernel that it waited for,
--     and who made it. `late_event` is NULL if recording stopped before that began; the wait then
--     ends there
--   error_ns: The sum of the two clocks' errors; 0 on one clock. A wait no longer than this has no
--     row
CREATE VIEW waits AS
WITH held AS (
    SELECT d.event_id, d.kind, d.late_event, e.thread_id, e.name_id, d.late_thread,
           d.late_start, e.start + e.duration AS call_end,
           ifnull((SELECT start FROM _events s WHERE s.event_id = e.event_id - 1 AND s.count > 1
                   AND s.name_id = e.name_id AND s.thread_id = e.thread_id
                   AND (e.start - s.start) / s.count <= @POLLS_MAX_PERIOD_NS@), e.start) AS start,
           CASE WHEN a.clock = b.clock THEN 0 ELSE a.error_ns + b.error_ns END AS error_ns
    FROM (SELECT n.kind, n.event_id, n.late_event, l.thread_id AS late_thread, l.start AS late_start
          FROM _needs n CROSS JOIN _events l ON l.event_id = n.late_event
          UNION ALL SELECT kind, event_id, NULL, late_thread, late_start FROM _cut_needs) d
    CROSS JOIN _events e ON e.event_id = d.event_id
    CROSS JOIN (SELECT * FROM _thread_clocks LIMIT -1) a ON a.thread_id = e.thread_id
    CROSS JOIN (SELECT * FROM _thread_clocks LIMIT -1) b ON b.thread_id = d.late_thread
), latest AS (
    SELECT *, min(late_start, call_end) AS end, max(4 * late_start - kind)
    FROM held WHERE late_start > start AND late_start <= call_end + error_ns
      -- A call that was under way when its window opened only seems to begin there.
      AND late_thread || ' ' || late_start NOT IN (
          SELECT thread_id || ' ' || r.start FROM recorded_events r
          CROSS JOIN _processes p USING (process_id) JOIN _threads USING (process_id)
          WHERE r.start > p.start AND p.task_id IN (SELECT task_id FROM _window))
    GROUP BY event_id
)
SELECT w.event_id,
       CASE w.kind WHEN 0 THEN 'late-sender' WHEN 1 THEN 'late-receiver' ELSE 'collective-wait' END
           AS kind,
       p.process_id, p.step, p.rank, p.program, n.name, w.start, w.end, w.end - w.start AS wait_ns,
       w.late_event, q.step AS late_step, q.rank AS late_rank, q.program AS late_program, w.error_ns
FROM latest w
CROSS JOIN _names n ON n.name_id = w.name_id
CROSS JOIN _threads t ON t.thread_id = w.thread_id
CROSS JOIN _processes p ON p.process_id = t.process_id
CROSS JOIN _threads u ON u.thread_id = w.late_thread
CROSS JOIN _processes q ON q.process_id = u.process_id
WHERE w.end - w.start > w.error_ns;

-- One row: the messages from one rank to another. Under `--summary` they are those of the totals.
--   step, src_rank, dst_step, dst_rank: The sender and the receiver, as in `messages`
--   messages, bytes: How many there were, and the sum of their sizes
CREATE VIEW communication_matrix AS
SELECT step, src_rank, dst_step, dst_rank, count(*) AS messages, sum(bytes) AS bytes
FROM messages
WHERE NOT EXISTS (SELECT 1 FROM _summaries)
   OR (step, src_rank) NOT IN (SELECT step, rank FROM _summaries JOIN (
          SELECT task_id, step, rank FROM _processes) USING (task_id))
GROUP BY step, src_rank, dst_step, dst_rank
UNION ALL
SELECT step, rank, peer_step, peer, sum(messages), sum(sent_bytes)
FROM raw_totals WHERE messages GROUP BY step, rank, peer_step, peer;

-- One row: a rank that an unfinished MPI call still needs. A loop of polls 20 us apart or less that
-- lasts until its process's record ends counts as unfinished, and as needing any one of the open
-- requests. So does an NCCL operation that is queued, until its partners have queued theirs.
--   name: The unfinished call
--   request_name: The call that started what it waits for, which may be itself
--   operation, comm_id, tag, instance: As in `mpi_pending`; for NCCL, `operation`, `comm_id`, NULL
--     and `sequence` of `nccl_operations`
--   comm_name: The communicator's name; NULL if it has none
--   peer_step, peer_rank: The rank that it needs
--   is_wildcard: 1 for a receive from any source, else 0
--   needs_any: 1 if any one of the call's rows would let it go on; 0 if it needs all
CREATE VIEW blocked_calls AS
WITH polling AS (
    SELECT c.* FROM (SELECT max(event_id) AS event_id, count, duration FROM _events
                     WHERE name_id IN (SELECT name_id FROM names WHERE family = 'communication')
                     GROUP BY thread_id) last
    CROSS JOIN _mpi_calls c USING (event_id)
    CROSS JOIN _processes p USING (process_id)
    CROSS JOIN _tasks k USING (task_id)
    WHERE last.count > 1 AND c.name IN (SELECT name FROM names WHERE role IN ('test', 'test-all'))
      AND last.duration / last.count <= @POLLS_MAX_PERIOD_NS@
      AND c.end + min(last.duration, @POLLS_MAX_SILENCE_NS@) >= ifnull(p.end, k.end)
), pending AS (
    SELECT event_id, process_id, step, rank, name, start, ifnull(request_event, event_id) AS request,
           ifnull(request_name, name) AS request_name, operation, comm_id, peer, peer_kind, tag,
           instance, name IN (SELECT name FROM names WHERE role = 'wait-any') AS needs_any
    FROM mpi_pending
    UNION ALL
    SELECT c.event_id, c.process_id, c.step, c.rank, c.name, c.start, r.event_id, r.name,
           r.operation, r.comm_id, r.peer, r.peer_kind, r.tag, r.instance,
           c.name NOT IN (SELECT name FROM names WHERE role = 'test-all')
    FROM polling c CROSS JOIN mpi_open_requests r USING (process_id)
), unreceived AS (
    SELECT comm_id, src_rank, dst_rank, tag, send_event FROM messages WHERE recv_event IS NULL
), posted AS (
    SELECT comm_id, rank, peer, tag FROM pending WHERE operation = 'receive'
    UNION ALL SELECT comm_id, rank, peer, tag FROM mpi_open_requests WHERE operation = 'receive'
), missing AS (
    -- Once for each collective, and not for each of its thousands of calls.
    SELECT DISTINCT m.comm_id, instance, name, m.step, m.rank
    FROM (SELECT DISTINCT comm_id, instance, request_name AS name FROM pending
          WHERE operation = 'collective' AND instance IS NOT NULL)
    JOIN communicator_members m USING (comm_id)
    EXCEPT
    SELECT comm_id, instance, name, step, rank FROM collectives
    WHERE instance IN (SELECT instance FROM pending)
), members AS (
    SELECT comm_id, step, rank FROM communicator_members LIMIT -1
), partners AS (
    SELECT p.*, m.step AS peer_step, m.rank AS peer_rank FROM pending p
    JOIN members m ON m.comm_id = p.comm_id AND m.rank = p.peer WHERE p.operation != 'collective'
    UNION ALL
    SELECT p.*, m.step, m.rank FROM pending p
    JOIN members m ON m.comm_id = p.comm_id AND (m.rank != p.rank OR m.step != p.step)
    WHERE p.peer_kind = 'any'
), unfinalized AS (
    SELECT step, rank, (SELECT comm_id FROM _mpi_handles WHERE slot = process_id << 32) AS world
    FROM _processes WHERE world_size IS NOT NULL AND process_id NOT IN (
        SELECT process_id FROM _events CROSS JOIN _threads USING (thread_id)
        WHERE name_id IN (SELECT name_id FROM names WHERE role = 'finalize'))
    LIMIT -1
), edges AS (
    SELECT p.*, m.step AS peer_step, m.rank AS peer_rank FROM pending p
    JOIN missing m ON m.comm_id = p.comm_id AND m.instance = p.instance AND m.name = p.request_name
    WHERE p.operation = 'collective'
    UNION ALL
    SELECT * FROM partners p
    WHERE CASE WHEN p.operation = 'send' THEN p.request IN (SELECT send_event FROM unreceived)
                   AND NOT EXISTS (
                       SELECT 1 FROM posted r WHERE r.comm_id = p.comm_id AND r.rank = p.peer
                       AND ifnull(r.peer, p.rank) = p.rank AND ifnull(r.tag, p.tag) = p.tag)
               ELSE NOT EXISTS (
                   SELECT 1 FROM unreceived u WHERE u.comm_id = p.comm_id AND u.dst_rank = p.rank
                   AND u.src_rank = ifnull(p.peer, u.src_rank) AND u.tag = ifnull(p.tag, u.tag)) END
    UNION ALL
    SELECT p.*, q.step, q.rank FROM pending p
    JOIN unfinalized q ON q.step = p.step
     AND q.world IS (SELECT comm_id FROM _mpi_handles WHERE slot = p.process_id << 32)
    WHERE p.name IN (SELECT name FROM names WHERE role = 'finalize')
)
SELECT e.event_id, e.process_id, e.step, e.rank, e.name, e.start, e.request_name, e.operation,
       e.comm_id, c.name AS comm_name, e.tag, e.instance, e.peer_step, e.peer_rank,
       e.peer_kind IS 'any' AS is_wildcard, e.needs_any OR e.peer_kind IS 'any' AS needs_any
FROM edges e LEFT JOIN _mpi_comms c USING (comm_id)
UNION ALL
SELECT event_id, process_id, step, rank, name, start, name, operation, comm_id,
       'NCCL communicator of ' || comm_size || ' ranks', NULL, sequence, peer_step, peer_rank, 0, 0
FROM _nccl_unanswered;

-- `gpu` is the same for all processes that see one device.
CREATE VIEW _gpus AS
SELECT process_id, device, uuid, dense_rank() OVER (ORDER BY gpu) AS gpu FROM gpu_devices;

CREATE VIEW _gpu_work AS
SELECT event_id, launch, range, device, stream FROM _cuda_kernel
UNION ALL SELECT event_id, launch, range, device, stream FROM _cuda_copy
UNION ALL SELECT event_id, launch, range, device, stream FROM _cuda_memset
UNION ALL SELECT event_id, launch, range, device, stream FROM _cuda_graph;

-- One row: a gap in a GPU's work, as far as it was recorded. The step, rank and device are those of
-- the work that ended it.
--   device_uuid: The same in every process that sees the GPU
--   idle_ns: The gap's length
--   next_event, next_name: The work that ended the gap
--   next_launch_start: The `start` of its launch; NULL if that was not recorded
CREATE VIEW gpu_idle AS
SELECT w.step, w.rank, device, uuid AS device_uuid, max(busy_until, r.start) AS start,
       min(w.start, r.end) AS end, min(w.start, r.end) - max(busy_until, r.start) AS idle_ns,
       event_id AS next_event, name AS next_name,
       (SELECT start FROM _events WHERE event_id = launch) AS next_launch_start
FROM (SELECT e.event_id, e.process_id, e.step, e.rank, e.name, e.start, w.device, w.launch, g.uuid,
             max(e.end) OVER (PARTITION BY ifnull(g.gpu, e.process_id || ' ' || w.device)
                              ORDER BY e.start
                              ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS busy_until
      FROM _gpu_work w CROSS JOIN events e ON e.event_id = w.event_id
      LEFT JOIN _gpus g ON g.process_id = e.process_id AND g.device = w.device) w
CROSS JOIN (SELECT * FROM recorded_events LIMIT -1) r ON r.process_id = w.process_id
WHERE min(w.start, r.end) > max(busy_until, r.start);

-- One row: a wait for a lock of the C library or of OpenMP.
--   name: The function, or `OpenMP` and the kind of lock
--   address: Tells a process's locks apart; NULL if it is not known
--   stack_id: The wait's backtrace, in `stacks`; NULL without one
CREATE VIEW lock_waits AS
SELECT event_id, process_id, step, rank, pid, tid, name, start, end, address, stack_id
FROM osrt_calls WHERE kind = 'lock'
UNION ALL
SELECT event_id, process_id, step, rank, pid, tid, 'OpenMP ' || name, start, end, address, NULL
FROM _openmp_lock CROSS JOIN events USING (event_id);
