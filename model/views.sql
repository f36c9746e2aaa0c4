-- The analyses that any SQLite client can run; docs/analysis.md explains them. `trace analyze` finds
-- the same waits in C (needs.c, waits.c), several times as fast, and a test compares the two.

-- `clock` is the same for threads that share one. An error without a bound is taken as 10 ms.
CREATE VIEW _thread_clocks AS
SELECT t.thread_id, ifnull(c.rowid, 0) AS clock, ifnull(c.error_ns, 10000000) AS error_ns
FROM _threads t
CROSS JOIN _processes p ON p.process_id = t.process_id
CROSS JOIN _tasks k ON k.task_id = p.task_id
LEFT JOIN _clocks c ON c.clock_domain = k.clock_domain;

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
    SELECT NULL, step, event_id, start, 0 FROM events WHERE source = 'mpi' AND name = 'MPI_Finalize'
), meetings AS (
    SELECT event_id, last_value(event_id) OVER members AS last_event,
           max(CASE WHEN is_root THEN event_id END) OVER members AS root_event
    FROM arrivals
    WINDOW members AS (PARTITION BY comm_id, instance ORDER BY start, event_id
                       ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
)
SELECT 0 AS kind, recv_event AS event_id, send_event AS late_event FROM messages
UNION ALL SELECT 0, event_id, send_event FROM _probed_sends
UNION ALL SELECT 1, send_done_event, recv_post_event FROM messages
UNION ALL
SELECT 2, ifnull(d.event_id, m.event_id), CASE WHEN for_root THEN root_event ELSE last_event END
FROM meetings m
LEFT JOIN _collective_ends d ON d.request = m.event_id
CROSS JOIN (SELECT 0 AS for_root UNION ALL SELECT 1);

-- One row: a time that an MPI call waited for another rank. A call that ends a loop of polls 20 us
-- apart or less has waited since the loop began.
--   event_id, name: The call that waited
--   kind: `late-sender`, `late-receiver` or `collective-wait`
--   start, end, wait_ns: When the wait began and ended, and its length
--   late_event, late_step, late_rank, late_program: The call that it waited for, and who made it
--   error_ns: The sum of the two clocks' errors; 0 on one clock. A wait no longer than this has no
--     row
CREATE VIEW waits AS
WITH held AS (
    SELECT d.event_id, d.kind, d.late_event, e.thread_id, e.name_id, l.thread_id AS late_thread,
           l.start AS late_start, e.start + e.duration AS call_end,
           ifnull((SELECT start FROM _events s WHERE s.event_id = e.event_id - 1 AND s.count > 1
                   AND s.name_id = e.name_id AND s.thread_id = e.thread_id
                   AND s.duration / s.count <= 20000), e.start) AS start,
           CASE WHEN a.clock = b.clock THEN 0 ELSE a.error_ns + b.error_ns END AS error_ns
    FROM _needs d
    CROSS JOIN _events e ON e.event_id = d.event_id
    CROSS JOIN _events l ON l.event_id = d.late_event
    CROSS JOIN (SELECT * FROM _thread_clocks LIMIT -1) a ON a.thread_id = e.thread_id
    CROSS JOIN (SELECT * FROM _thread_clocks LIMIT -1) b ON b.thread_id = l.thread_id
), latest AS (
    SELECT *, min(late_start, call_end) AS end, max(4 * late_start - kind)
    FROM held WHERE late_start > start AND late_start <= call_end + error_ns GROUP BY event_id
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

-- One row: the messages from one rank to another.
--   step, src_rank, dst_step, dst_rank: The sender and the receiver, as in `messages`
--   messages, bytes: How many there were, and the sum of their sizes
CREATE VIEW communication_matrix AS
SELECT step, src_rank, dst_step, dst_rank, count(*) AS messages, sum(bytes) AS bytes
FROM messages GROUP BY step, src_rank, dst_step, dst_rank;

-- One row: a rank that an unfinished MPI call still needs. A loop of polls 20 us apart or less that
-- lasts until its process's record ends counts as unfinished, and as needing any one of the open
-- requests.
--   name: The unfinished call
--   request_name: The call that started what it waits for, which may be itself
--   operation, comm_id, tag, instance: As in `mpi_pending`
--   comm_name: The communicator's name; NULL if it has none
--   peer_step, peer_rank: The rank that it needs
--   is_wildcard: 1 for a receive from any source, else 0
--   needs_any: 1 if any one of the call's rows would let it go on; 0 if it needs all
CREATE VIEW blocked_calls AS
WITH polling AS (
    SELECT c.* FROM (SELECT max(event_id) AS event_id, count, duration FROM _events
                     WHERE name_id IN (SELECT name_id FROM _names WHERE source = 'mpi')
                     GROUP BY thread_id) last
    CROSS JOIN _mpi_calls c USING (event_id)
    CROSS JOIN _processes p USING (process_id)
    CROSS JOIN _tasks k USING (task_id)
    WHERE last.count > 1 AND c.name GLOB 'MPI_Test*' AND last.duration / last.count <= 20000
      AND c.end + min(last.duration, 500000000) >= ifnull(p.end, k.end)
), pending AS (
    SELECT event_id, process_id, step, rank, name, start, ifnull(request_event, event_id) AS request,
           ifnull(request_name, name) AS request_name, operation, comm_id, peer, peer_kind, tag,
           instance, name IN ('MPI_Waitany', 'MPI_Waitsome') AS needs_any
    FROM mpi_pending
    UNION ALL
    SELECT c.event_id, c.process_id, c.step, c.rank, c.name, c.start, r.event_id, r.name,
           r.operation, r.comm_id, r.peer, r.peer_kind, r.tag, r.instance, c.name != 'MPI_Testall'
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
    SELECT step, rank FROM _processes WHERE world_size IS NOT NULL AND process_id NOT IN (
        SELECT process_id FROM _events CROSS JOIN _threads USING (thread_id)
        WHERE name_id IN (SELECT name_id FROM _names WHERE name = 'MPI_Finalize'))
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
    JOIN unfinalized q ON q.step = p.step WHERE p.name = 'MPI_Finalize'
)
SELECT e.event_id, e.process_id, e.step, e.rank, e.name, e.start, e.request_name, e.operation,
       e.comm_id, c.name AS comm_name, e.tag, e.instance, e.peer_step, e.peer_rank,
       e.peer_kind IS 'any' AS is_wildcard, e.needs_any OR e.peer_kind IS 'any' AS needs_any
FROM edges e LEFT JOIN _mpi_comms c USING (comm_id);

-- `gpu` is the same for all processes that see one device.
CREATE VIEW _gpus AS
SELECT d.process_id, d.device, d.uuid, dense_rank() OVER (
           ORDER BY ifnull(d.uuid, p.host || ' ' || d.device)) AS gpu
FROM _cuda_device d CROSS JOIN _processes p USING (process_id);

CREATE VIEW _gpu_work AS
SELECT event_id, launch, range, device, stream FROM _cuda_kernel
UNION ALL SELECT event_id, launch, range, device, stream FROM _cuda_copy
UNION ALL SELECT event_id, launch, range, device, stream FROM _cuda_memset
UNION ALL SELECT event_id, launch, range, device, stream FROM _cuda_graph;

-- One row: a gap between a GPU's pieces of work. The step, rank and device are those of the work
-- that ended it.
--   device_uuid: The same in every process that sees the GPU
--   idle_ns: The gap's length
--   next_event, next_name: The work that ended the gap
--   next_launch_start: The `start` of its launch; NULL if that was not recorded
CREATE VIEW gpu_idle AS
SELECT step, rank, device, uuid AS device_uuid, busy_until AS start, start AS end,
       start - busy_until AS idle_ns, event_id AS next_event, name AS next_name,
       (SELECT start FROM _events WHERE event_id = launch) AS next_launch_start
FROM (SELECT e.*, w.device, w.launch, g.uuid,
             max(e.end) OVER (PARTITION BY g.gpu ORDER BY e.start
                              ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS busy_until
      FROM _gpu_work w CROSS JOIN events e ON e.event_id = w.event_id
      LEFT JOIN _gpus g ON g.process_id = e.process_id AND g.device = w.device)
WHERE start > busy_until;
