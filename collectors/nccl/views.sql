-- Columns of the views below:
--   comm_id: Identifies the NCCL communicator, alike for all members; NULL if its making was not
--     seen
--   comm_rank, comm_size: The caller's rank within the communicator, and its size
--   bytes: The operation's `count` times the size of its datatype; NULL for an unknown datatype

CREATE VIEW _nccl_datatype (datatype, word, bytes) AS
VALUES (0, 'int8', 1), (1, 'uint8', 1), (2, 'int32', 4), (3, 'uint32', 4), (4, 'int64', 8),
       (5, 'uint64', 8), (6, 'float16', 2), (7, 'float32', 4), (8, 'float64', 8),
       (9, 'bfloat16', 2), (10, 'float8e4m3', 1), (11, 'float8e5m2', 1);

-- One row: an NCCL call that moves data.
--   name: The call's name
--   count, datatype: The number of elements, and their type, such as `float32`
--   reduction: `sum`, `prod`, `max`, `min`, `avg` or `custom`; NULL if the call reduces nothing
--   peer: The other rank or the root, within the communicator; NULL if the call has none
--   launch_event: The call that launched its kernels, which have this as `operation_event`: itself,
--     or the end of its group. NULL if the group did not end
--   operation: `collective`, `send` or `receive`
--   sequence: How many collectives the rank had called on this communicator before, whether they
--     were recorded or not; for a message, how many sends to that peer or receives from it. Calls
--     with the same number belong together. NULL for an empty collective, and without `comm_id`
--   algorithm, protocol, channels: How NCCL did a collective, such as `RING`, `LL` and 2; NULL
--     without the profiler plug-in
CREATE VIEW nccl_operations AS
SELECT o.event_id, e.process_id, e.step, e.rank, e.pid, e.tid, e.name, e.start, e.end, e.duration,
       o.comm_id, o.comm_rank, o.comm_size, o.count, t.word AS datatype, o.count * t.bytes AS bytes,
       CASE o.reduction WHEN 0 THEN 'sum' WHEN 1 THEN 'prod' WHEN 2 THEN 'max' WHEN 3 THEN 'min'
                        WHEN 4 THEN 'avg'
                        ELSE CASE WHEN o.reduction IS NOT NULL THEN 'custom' END END AS reduction,
       o.peer, CASE WHEN o.group_start IS NULL THEN o.event_id ELSE g.event_id END AS launch_event,
       CASE e.name WHEN 'ncclSend' THEN 'send' WHEN 'ncclRecv' THEN 'receive' ELSE 'collective' END
           AS operation,
       n.sequence, m.algorithm, m.protocol, m.channels
FROM _nccl_operation o
CROSS JOIN _gpu_event e ON e.event_id = o.event_id
LEFT JOIN _nccl_datatype t ON t.datatype = o.datatype
LEFT JOIN _nccl_group_end g ON g.group_start = o.group_start
LEFT JOIN _nccl_number n ON n.event_id = o.event_id
LEFT JOIN (SELECT * FROM _nccl_method GROUP BY event_id) m ON m.event_id = o.event_id
-- NCCL discards the operations of a simulated group.
WHERE (SELECT name FROM _event_name WHERE event_id = g.event_id) IS NOT 'ncclGroupSimulateEnd';

-- One row: a kernel that NCCL launched, with one of its operations. The operations of a group share
-- its kernels, and an operation in a graph has a kernel for each replay.
--   operation_event, operation: The row of `nccl_operations`, and its `name`
--   event_id, name, stream: As in `kernels`
CREATE VIEW nccl_kernels AS
SELECT o.event_id AS operation_event, o.name AS operation, o.comm_id, o.bytes, k.event_id, k.rank,
       k.process_id, k.device, k.stream, k.name, k.start, k.end, k.duration
FROM nccl_operations o JOIN kernels k ON k.operation_event = o.launch_event;

-- The operations that have partners. Those that belong together agree in `comm_id`, `sender`,
-- `receiver` and `sequence`.
CREATE VIEW _nccl_numbered AS
SELECT *, CASE operation WHEN 'send' THEN comm_rank WHEN 'receive' THEN peer ELSE -1 END AS sender,
       CASE operation WHEN 'send' THEN peer WHEN 'receive' THEN comm_rank ELSE -1 END AS receiver
FROM nccl_operations WHERE sequence IS NOT NULL AND comm_size > 1;

-- Each time that such an operation ran. It began with the first kernel of its launch, and ended
-- with the last. Partners have the same `meeting`. SQLite takes `launches` for a few rows, and would
-- scan the operations for each if it could choose the order.
CREATE VIEW _nccl_runs AS
WITH launches AS (
    SELECT operation AS call, replay, first AS kernel, start, max(end) AS end
    FROM (SELECT k.operation, r.replay, first_value(k.event_id) OVER same AS first,
                 first_value(e.start) OVER same AS start, e.start + e.duration AS end
          FROM (SELECT 1 FROM _nccl_operation LIMIT 1)
          CROSS JOIN _cuda_kernel k CROSS JOIN _events e ON e.event_id = k.event_id
          LEFT JOIN _cuda_replay r ON r.event_id = k.event_id
          WHERE k.operation IS NOT NULL
          WINDOW same AS (PARTITION BY k.operation, r.replay ORDER BY e.start, k.event_id))
    GROUP BY operation, replay
)
SELECT o.event_id, o.process_id, o.step, o.rank, o.name, o.operation, o.comm_id, o.comm_size,
       o.bytes, o.operation = 'collective' AND o.peer IS o.comm_rank AS is_root, l.kernel, l.start,
       l.end,
       dense_rank() OVER (ORDER BY o.comm_id, o.sender, o.receiver, o.sequence, l.replay) AS meeting
FROM _nccl_numbered o CROSS JOIN launches l ON l.call = o.launch_event;

-- As `_needs`, between kernels.
CREATE VIEW _nccl_needs AS
WITH meetings AS (
    SELECT kernel, operation,
           count(*) OVER members = CASE WHEN operation = 'collective' THEN comm_size ELSE 2 END AS is_whole,
           last_value(kernel) OVER members AS last_kernel,
           max(CASE WHEN is_root THEN kernel END) OVER members AS root_kernel
    FROM _nccl_runs
    WINDOW members AS (PARTITION BY meeting ORDER BY start, kernel
                       ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
)
SELECT CASE operation WHEN 'receive' THEN 0 WHEN 'send' THEN 1 ELSE 2 END AS kind,
       kernel AS event_id, CASE WHEN for_root THEN root_kernel ELSE last_kernel END AS late_event, is_whole
FROM meetings CROSS JOIN (SELECT 0 AS for_root UNION ALL SELECT 1);

-- One row: the time that a GPU spent on an NCCL call or group, split into waiting for the other
-- ranks and moving data.
--   event_id, start, end, duration: Its kernel; of several, the first one's id and the time of all
--   name: The operations' name, or `group` if they have several
--   operations, bytes: How many it has, and the sum of their `bytes`
--   comm_size: The size of their communicator
--   wait_ns: Until the last partner's kernel began; NULL if a partner's kernel was not recorded
--   transfer_ns: The rest; NULL likewise
--   late_event: That kernel; NULL if it did not wait
--   bus_bytes: What crossed this GPU's link in one direction, as NVIDIA's nccl-tests count it
--   bus_bytes_per_second: That over `transfer_ns`, to compare with the link's rate; NULL without it
CREATE VIEW nccl_transfers AS
WITH sums AS (
    SELECT kernel, process_id, step, rank,
           CASE WHEN min(name) = max(name) THEN name ELSE 'group' END AS name, start,
           end, count(*) AS operations, sum(bytes) AS bytes, max(comm_size) AS comm_size,
           CAST(total(CASE WHEN name = 'ncclAllReduce' THEN 2.0 * bytes * (comm_size - 1) / comm_size
                           WHEN name IN ('ncclReduce', 'ncclBroadcast', 'ncclBcast') THEN bytes
                           WHEN operation = 'collective' THEN bytes * (comm_size - 1) END)
                + max(total(CASE WHEN operation = 'send' THEN bytes ELSE 0 END),
                      total(CASE WHEN operation = 'receive' THEN bytes ELSE 0 END)) AS INTEGER) AS bus_bytes
    FROM _nccl_runs GROUP BY kernel
), arrivals AS (
    SELECT event_id AS kernel, late_event, is_whole, max(late_start) AS late_start
    FROM (SELECT d.event_id, d.late_event, min(is_whole) OVER (PARTITION BY d.event_id) AS is_whole,
                 CASE WHEN l.start <= e.start + e.duration THEN l.start END AS late_start
          FROM _nccl_needs d CROSS JOIN _events e ON e.event_id = d.event_id
          CROSS JOIN _events l ON l.event_id = d.late_event)
    GROUP BY event_id
), split AS (
    SELECT *, CASE WHEN is_whole THEN max(0, ifnull(late_start, start) - start) END AS wait_ns
    FROM sums JOIN arrivals USING (kernel)
)
SELECT kernel AS event_id, process_id, step, rank, name, start, end, end - start AS duration,
       operations, bytes, comm_size, wait_ns, end - start - wait_ns AS transfer_ns,
       CASE WHEN wait_ns THEN late_event END AS late_event, bus_bytes,
       1e9 * bus_bytes / (end - start - wait_ns) AS bus_bytes_per_second
FROM split;

-- One row: a rank's part in the first NCCL operation of a communicator on which its ranks disagree.
--   name, count, datatype, reduction, peer, operation, sequence: As in `nccl_operations`
--   difference: The first of these in which they do: `operation`, `datatype`, `size`, `reduction`
--     or `root`. The datatype counts only where data are reduced
CREATE VIEW nccl_mismatches AS
WITH compared AS (
    SELECT comm_id, sender, receiver, sequence, min(start) AS start,
           CASE WHEN min(replace(name, 'Bcast', 'Broadcast')) != max(replace(name, 'Bcast', 'Broadcast'))
                     AND sender < 0 THEN 'operation'
                WHEN min(datatype) != max(datatype) AND name GLOB '*Reduce*' THEN 'datatype'
                WHEN min(bytes) != max(bytes) THEN 'size'
                WHEN min(reduction) != max(reduction) THEN 'reduction'
                WHEN min(peer) != max(peer) AND sender < 0 THEN 'root' END AS difference
    FROM _nccl_numbered GROUP BY comm_id, sender, receiver, sequence
), firsts AS (
    SELECT *, min(start) FROM compared WHERE difference IS NOT NULL GROUP BY comm_id
)
SELECT o.event_id, o.process_id, o.step, o.rank, o.name, o.start, comm_id, o.comm_size, o.count,
       o.datatype, o.bytes, o.reduction, o.peer, o.operation, sequence, f.difference
FROM firsts f CROSS JOIN _nccl_numbered o USING (comm_id, sender, receiver, sequence);

-- The first operation of each kind that a process had queued, and that a partner had not, when its
-- record broke off. What follows a mismatch is left out, as is what ended soon without the partner.
CREATE VIEW _nccl_unanswered AS
WITH watched AS (
    -- Since when a process was recorded without a pause, until its end.
    SELECT process_id, r.start AS since
    FROM (SELECT 1 FROM _nccl_member LIMIT 1) CROSS JOIN recorded r
    WHERE (process_id, r.end) IN (SELECT process_id, end FROM _lives)
), broken AS (
    SELECT process_id FROM _processes
    WHERE process_id IN (SELECT process_id FROM _nccl_member) AND exit_status IS NOT 0
), calls AS (
    SELECT o.* FROM (SELECT 1 FROM broken LIMIT 1) CROSS JOIN _nccl_numbered o
    WHERE o.comm_id NOT IN (SELECT comm_id FROM nccl_mismatches) LIMIT -1
), reached AS (
    SELECT comm_id, sender, receiver, process_id, max(sequence) + 1 AS next, start FROM calls
    GROUP BY comm_id, sender, receiver, process_id
), members AS (
    SELECT comm_id, process_id, max(comm_rank) AS comm_rank, max(time) AS joined, since
    FROM _nccl_member CROSS JOIN watched USING (process_id) GROUP BY comm_id, process_id
), partners AS (
    -- One that was not watched since its last call may have made more.
    SELECT l.comm_id, l.sender, l.receiver, m.process_id, ifnull(r.next, 0) AS next,
           min(ifnull(r.next, 0)) OVER (PARTITION BY l.comm_id, l.sender, l.receiver) AS least
    FROM (SELECT DISTINCT comm_id, sender, receiver FROM reached) l
    JOIN members m ON m.comm_id = l.comm_id AND (l.sender < 0 OR m.comm_rank IN (l.sender, l.receiver))
    LEFT JOIN reached r ON r.comm_id = l.comm_id AND r.sender = l.sender AND r.receiver = l.receiver
                       AND r.process_id = m.process_id
    WHERE m.since <= ifnull(r.start, m.joined)
), firsts AS (
    SELECT c.*, min(c.sequence)
    FROM calls c CROSS JOIN (SELECT DISTINCT comm_id, sender, receiver, least FROM partners)
                 USING (comm_id, sender, receiver)
    WHERE c.sequence >= least AND c.process_id IN broken
      AND c.process_id IN (SELECT process_id FROM watched)
      AND c.event_id NOT IN (SELECT event_id FROM _nccl_runs WHERE end - start < 100000000)
    GROUP BY comm_id, sender, receiver, c.process_id
)
SELECT f.event_id, f.process_id, f.step, f.rank, f.name, f.start, f.operation, comm_id, f.comm_size,
       f.sequence, q.step AS peer_step, q.rank AS peer_rank
FROM firsts f JOIN partners p USING (comm_id, sender, receiver)
CROSS JOIN _processes q ON q.process_id = p.process_id
WHERE p.next = p.least;
