-- What `--summary` keeps; docs/summary.md explains it.

-- Columns of the views below:
--   peer_step, peer: The other rank of a message or a one-sided access; else NULL
--   start, end: The interval. Intervals widen as the run grows
--   calls: How many ended in the interval, counting each call of a loop of polls
--   total_ns: The time within the interval, summed over threads. Unfinished events count too
--   min_ns, max_ns: The shortest and the longest of those that ended; NULL if none did
--   received_bytes: What MPI calls and `ncclRecv` received or read; else NULL
--   messages: How many of MPI's point-to-point messages went to the peer

-- One row: a part of a row of `totals`, for one thread and communicator. Threads that ran one after
-- another may share a row.
--   thread_id, name_id: A row of `threads`, and one of `names`
--   comm_id: The row of `communicators`; NULL without one
--   sent_bytes: What was sent, written or copied, and what a call of the C library moved; else NULL
--   max_bytes: The size of the largest message; NULL without one
CREATE VIEW raw_totals AS
SELECT s.thread_id, p.process_id, p.step, p.rank, s.name_id, h.comm_id, ifnull(m.step, g.step) AS peer_step,
       ifnull(m.rank, g.rank) AS peer, s.start, s.end, s.calls, s.total_ns, s.min_ns, s.max_ns, s.messages,
       s.max_bytes, s.sent_bytes, s.received_bytes
FROM _totals s
CROSS JOIN _threads t ON t.thread_id = s.thread_id
CROSS JOIN _processes p ON p.process_id = t.process_id
LEFT JOIN _mpi_handles h ON h.slot = (p.process_id << 32) + s.comm
LEFT JOIN _mpi_members m ON m.slot = h.peer_slots + s.peer
LEFT JOIN (SELECT DISTINCT comm_id, comm_rank, step, rank
           FROM _nccl_member JOIN _processes USING (process_id) LIMIT -1) g
       ON g.comm_id = s.comm AND g.comm_rank = s.peer;

-- One row: a process's events of one name, with one peer, in one interval of a run under
-- `--summary`. It includes those that are in `events` as well, so never add the two. A report
-- that was made without `--summary` has no rows.
--   name, kind, role: As in `events`
--   domain: NVTX's domain; else NULL
--   bytes: What the calls sent, wrote or copied. For calls that only receive or read, what came.
--     NULL if they move no data
CREATE VIEW totals AS
SELECT process_id, step, rank, source, name, peer, start, end, sum(calls) AS calls,
       sum(total_ns) AS total_ns,
       CASE WHEN role IN ('exchange', 'start') THEN sum(sent_bytes)
            ELSE ifnull(sum(sent_bytes), sum(received_bytes)) END AS bytes,
       sum(received_bytes) AS received_bytes, sum(messages) AS messages, min(min_ns) AS min_ns,
       max(max_ns) AS max_ns, peer_step, kind, role, domain
FROM raw_totals CROSS JOIN names USING (name_id)
GROUP BY process_id, name_id, peer_step, peer, start;

-- One row: how long a task was busy in one way in an interval of a run under `--summary`. Time that
-- threads or processes share counts once, for one of the processes.
--   measure: `mpi`, `cuda` (in its calls), `gpu` (at work), `mpi-and-cuda` (in both at once), or
--     `stall` (a thread waited for the recorder)
--   tid: The thread that stalled; else NULL
--   total_ns: That time
CREATE VIEW time_totals AS
-- The numbers are those of enum measure.
SELECT p.process_id, p.step, p.rank, s.tid,
       CASE s.measure WHEN 1 THEN 'mpi' WHEN 2 THEN 'cuda' WHEN 3 THEN 'gpu'
                      WHEN 4 THEN 'mpi-and-cuda' WHEN 5 THEN 'stall' END AS measure,
       s.start, s.end, s.total_ns
FROM _time_totals s CROSS JOIN _processes p ON p.process_id = s.process_id;

-- One row: a process's samples of one stack, summed over a whole run under `--summary`. It includes
-- those that are in `samples` and `blocked_samples` as well.
--   stack_id, stack, function, file, line, object: As in `samples`
--   is_blocked: 0 for CPU time; 1 for the time of a thread that slept or waited
--   tid: The thread that was blocked; NULL for CPU time, which is summed over threads
--   samples, total_ns: How many there were, and the time that they stand for
CREATE VIEW stack_totals AS
SELECT p.process_id, p.step, p.rank, p.pid, s.tid, k.function, k.stack, k.file, k.line, k.object,
       s.is_blocked, s.samples, s.total_ns, s.stack_id
FROM _stack_totals s
CROSS JOIN _processes p ON p.process_id = s.process_id
CROSS JOIN stacks k ON k.stack_id = s.stack_id;
