-- The MPI views. common/mpi_codes.h has the numbers below. CROSS JOIN fixes the order of the loops,
-- so that every join is a look-up by key.

-- Columns of the views below:
--   name: The call's C name
--   comm_id: The row of `communicators`; NULL if it is not known
--   operation: `send`, `receive`, `probe` or `collective`
--   peer: The other rank, or a collective's root; NULL for a wildcard, for `MPI_PROC_NULL`, and if
--     it is not known
--   peer_kind: `rank`, `any` (`MPI_ANY_SOURCE`) or `none` (`MPI_PROC_NULL`); NULL for a collective
--   tag: NULL for `MPI_ANY_TAG`, and for a collective
--   bytes: The size of what is sent, or the room of a receive; NULL if the call has neither
--   part: The request's index in `MPI_Startall`, and otherwise 0. The event that started a request
--     and its `part` name it
--   instance: With `comm_id`, it names a collective: it counts those on the communicator, and is
--     negative for a start of a persistent one. NULL for other operations

-- An event, with the first slot of its process in _mpi_handles.
CREATE VIEW _mpi_calls AS
SELECT e.event_id, p.process_id, p.step, p.rank, n.name, e.start, e.start + e.duration AS end,
       p.process_id << 32 AS handles
FROM _events e
CROSS JOIN _names n ON n.name_id = e.name_id
CROSS JOIN _threads t ON t.thread_id = e.thread_id
CROSS JOIN _processes p ON p.process_id = t.process_id;

-- Each request that a call took in order to complete or free it.
CREATE VIEW _mpi_taken AS
SELECT event_id, request, 0 AS part FROM _mpi_wait WHERE request IS NOT NULL
UNION ALL SELECT event_id, request, part FROM _mpi_completed WHERE request IS NOT NULL;

-- Calls of which only the rows are to be believed.
CREATE VIEW _mpi_unsure AS
SELECT event_id FROM _mpi_error UNION ALL SELECT event FROM _mpi_doubt WHERE event IS NOT NULL;

-- The call that ended a request; at most one for each.
CREATE VIEW _mpi_ended AS
SELECT c.event_id, c.request, c.part, e.thread_id, e.start + e.duration AS end
FROM _mpi_taken c CROSS JOIN _events e ON e.event_id = c.event_id
WHERE e.duration IS NOT NULL AND c.event_id NOT IN _mpi_unsure;

-- Each side of each message, in its process's own terms. `event_id` posted a send, and
-- `other_event` completed it; `event_id` completed a receive, and `other_event` posted it. `time` is
-- the start of a send's `event_id`, and the end of a receive's.
CREATE VIEW _mpi_sides AS
SELECT 0 AS is_receive, e.thread_id, s.event_id,
       CASE WHEN e.duration IS NOT NULL THEN s.event_id END AS other_event,
       s.comm, s.peer, s.tag, s.bytes, s.sequence, e.start AS time
FROM _mpi_send s CROSS JOIN _events e ON e.event_id = s.event_id
UNION ALL
SELECT 0, e.thread_id, s.event_id, d.event_id, s.comm, s.peer, s.tag, s.bytes, s.sequence, e.start
FROM (SELECT event_id, comm, peer, tag, bytes, sequence, 0 AS part FROM _mpi_isend
      UNION ALL
      SELECT event_id, comm, peer, tag, bytes, sequence, part FROM _mpi_started
      WHERE NOT is_receive
      LIMIT -1) s
CROSS JOIN _events e ON e.event_id = s.event_id
LEFT JOIN (SELECT event_id, request, part FROM _mpi_ended
           WHERE request NOT IN (SELECT event_id FROM _mpi_receive)
              OR request IN (SELECT event_id FROM _mpi_isend)) d
       ON d.request = s.event_id AND d.part = s.part
UNION ALL
SELECT 1, e.thread_id, r.event_id, r.post, r.comm, r.peer, r.tag, r.bytes, r.sequence,
       e.start + e.duration
FROM _mpi_received r CROSS JOIN _events e ON e.event_id = r.event_id
WHERE r.peer IS NOT NULL
UNION ALL
SELECT 1, e.thread_id, r.event_id, r.event_id, r.comm, r.peer, r.tag, r.bytes, r.sequence,
       e.start + e.duration
FROM _mpi_receive r CROSS JOIN _events e ON e.event_id = r.event_id
WHERE r.mode = 0 AND r.sequence IS NOT NULL AND e.duration IS NOT NULL
  AND r.event_id NOT IN (SELECT post FROM _mpi_received WHERE post = event_id
                         UNION ALL SELECT event_id FROM _mpi_unsure)
UNION ALL
SELECT 1, d.thread_id, d.event_id, r.event_id, r.comm, r.peer, r.tag, r.bytes, r.sequence, d.end
FROM _mpi_ended d CROSS JOIN _mpi_receive r ON r.event_id = d.request
WHERE r.sequence IS NOT NULL
  AND r.event_id NOT IN (SELECT post FROM _mpi_received WHERE post != event_id);

-- The rows of _mpi_messages before any matching: one for each side.
CREATE VIEW _mpi_unpaired AS
SELECT src.step, h.comm_id, src.rank AS src_rank, dst.rank AS dst_rank,
       s.tag & 0xffffffff AS tag, s.bytes,
       CASE WHEN NOT s.is_receive THEN s.event_id END AS send_event,
       CASE WHEN s.is_receive THEN s.event_id END AS recv_event,
       s.other_event - s.event_id AS done_distance, s.event_id - s.other_event AS post_distance,
       dst.step - src.step AS step_distance
FROM _mpi_sides s
CROSS JOIN _threads t ON t.thread_id = s.thread_id
CROSS JOIN _mpi_handles h ON h.slot = (t.process_id << 32) + s.comm
LEFT JOIN _mpi_members src
       ON src.slot = CASE WHEN s.is_receive THEN h.peer_slots + s.peer ELSE h.own_slot END
LEFT JOIN _mpi_members dst
       ON dst.slot = CASE WHEN s.is_receive THEN h.own_slot ELSE h.peer_slots + s.peer END
LEFT JOIN _mpi_shift v
       ON v.process_id = t.process_id AND v.comm = s.comm AND v.peer = s.peer AND v.tag = s.tag
      AND v.is_receive = s.is_receive AND v.past = s.sequence AND v.amount = -1
WHERE s.peer >= 0 AND v.past IS NULL;

-- In a rank's own file, this reads _mpi_unpaired instead: see report/merge/messages.h.
CREATE VIEW _mpi_pairs AS SELECT * FROM _mpi_messages;

-- One row: a message, with its send and its receive. The columns of a side that is not on record
-- are NULL, and the diagnostic `one-sided-messages` counts such rows. A rank's own file lists its
-- sends and receives as rows of one side each. Cancelled and refused calls, and those with
-- `MPI_PROC_NULL`, are no messages.
--   step, src_rank: The sender
--   dst_step, dst_rank: The receiver. The steps differ between spawned or connected worlds
--   tag, bytes: As sent, whatever wildcards and room the receive had
--   send_event, send_start: The call that posted the send, and its `start`
--   recv_event, recv_end: The call that completed the receive, and its `end`
--   send_done_event: The call that completed or freed the send; the same call for a blocking send
--   recv_post_event: The call that posted the receive
CREATE VIEW messages AS
SELECT m.step, m.comm_id, m.src_rank, m.dst_rank, m.tag, m.bytes, m.send_event, m.recv_event,
       (SELECT start FROM _events WHERE event_id = m.send_event) AS send_start,
       (SELECT start + duration FROM _events WHERE event_id = m.recv_event) AS recv_end,
       m.send_event + m.done_distance AS send_done_event,
       m.recv_event - m.post_distance AS recv_post_event,
       m.step + m.step_distance AS dst_step
FROM _mpi_pairs m;

-- One row: a rank's part in a collective, including those that make or free an object.
--   root: NULL for a collective without one
--   send_bytes, recv_bytes: The data in this rank's buffers; with `MPI_IN_PLACE`, those of the same
--     call without it. NULL for a call that takes no data
--   operation: The call's name; for `MPI_Start`, that of the call that made the request
CREATE VIEW collectives AS
SELECT e.step, h.comm_id, c.instance, e.event_id, e.process_id, e.rank, e.name,
       CASE c.root WHEN -3 THEN e.rank
       ELSE (SELECT rank FROM _mpi_members WHERE slot = h.peer_slots + c.root) END AS root,
       e.start, e.end, c.send_bytes, c.recv_bytes, coalesce(c.operation, e.name) AS operation,
       c.part
FROM (SELECT *, NULL AS operation, 0 AS part FROM _mpi_collective
      UNION ALL SELECT * FROM _mpi_started_collective) c
CROSS JOIN _mpi_calls e ON e.event_id = c.event_id
LEFT JOIN _mpi_handles h ON h.slot = e.handles + c.comm;

-- One row: a send, receive or probe, as it was posted.
--   has_request: 1 if a later call completes it, else 0
--   peer_step: The peer's step; NULL where `peer` is
CREATE VIEW mpi_point_to_point AS
SELECT e.event_id, e.process_id, e.step, e.rank, e.name, e.start, e.end, c.operation, h.comm_id,
       (SELECT rank FROM _mpi_members WHERE slot = h.peer_slots + c.peer) AS peer,
       CASE c.peer WHEN -1 THEN 'any' WHEN -2 THEN 'none' ELSE 'rank' END AS peer_kind,
       CASE WHEN c.tag >= 0 THEN c.tag & 0xffffffff END AS tag, c.bytes, c.has_request, c.part,
       (SELECT step FROM _mpi_members WHERE slot = h.peer_slots + c.peer) AS peer_step
FROM (SELECT event_id, 'send' AS operation, comm, peer, tag, bytes, 0 AS has_request, 0 AS part
      FROM _mpi_send
      UNION ALL
      SELECT event_id, 'send', comm, peer, tag, bytes, 1, 0 FROM _mpi_isend
      UNION ALL
      SELECT event_id, CASE mode WHEN 2 THEN 'probe' ELSE 'receive' END, comm, peer, tag, bytes,
             mode = 1, 0
      FROM _mpi_receive
      UNION ALL
      SELECT event_id, CASE WHEN is_receive THEN 'receive' ELSE 'send' END, comm, peer, tag, bytes,
             1, part
      FROM _mpi_started) c
CROSS JOIN _mpi_calls e ON e.event_id = c.event_id
LEFT JOIN _mpi_handles h ON h.slot = e.handles + c.comm;

-- One row: what a probe found.
--   peer, tag, bytes: The sender, tag and size of the message that was found
CREATE VIEW mpi_probes AS
SELECT e.event_id, e.process_id, e.step, e.rank, e.name, e.start, e.end, h.comm_id,
       (SELECT rank FROM _mpi_members WHERE slot = h.peer_slots + f.peer) AS peer, f.tag, f.bytes
FROM _mpi_found f
CROSS JOIN _mpi_receive r ON r.event_id = f.event_id
CROSS JOIN _mpi_calls e ON e.event_id = f.event_id
LEFT JOIN _mpi_handles h ON h.slot = e.handles + r.comm;

-- One row: a request that a wait, test or free took.
--   request_event, request_part: The call that started the request, and its `part`
--   outcome: `completed`, `cancelled`, `freed`, `failed`, or `pending` if the call never ended
CREATE VIEW mpi_completions AS
SELECT e.event_id, e.process_id, e.step, e.rank, e.name, e.start, e.end,
       c.request AS request_event, c.part AS request_part,
       CASE WHEN e.end IS NULL THEN 'pending'
            WHEN e.event_id IN (SELECT event_id FROM _mpi_error) THEN 'failed'
            WHEN x.request IS NOT NULL THEN 'cancelled'
            WHEN e.name = 'MPI_Request_free' THEN 'freed'
            ELSE 'completed' END AS outcome
FROM _mpi_taken c
CROSS JOIN _mpi_calls e ON e.event_id = c.event_id
LEFT JOIN _mpi_cancelled x ON x.request = c.request AND x.part = c.part;

-- What a call asked for, of either kind.
CREATE VIEW _mpi_operations AS
SELECT event_id, part, process_id, step, rank, name, start, end, has_request, operation, comm_id,
       peer, peer_kind, tag, bytes, NULL AS instance
FROM mpi_point_to_point
UNION ALL
SELECT event_id, part, process_id, step, rank, name, start, end,
       instance < 0 OR name GLOB 'MPI_I[^n]*' OR name GLOB 'MPI_*_i[drw][uer]*', 'collective',
       comm_id, root, NULL, NULL, send_bytes, instance
FROM collectives;

-- One row: a request whose end is not on record.
CREATE VIEW mpi_open_requests AS
SELECT event_id, part, process_id, step, rank, name, start, operation, comm_id, peer, peer_kind,
       tag, bytes, instance
FROM _mpi_operations
WHERE has_request AND end IS NOT NULL AND event_id NOT IN (SELECT event_id FROM _mpi_error)
  AND (event_id << 20) + part NOT IN (SELECT (request << 20) + part FROM _mpi_ended);

-- One row: what an unfinished call waits for. `MPI_Waitany` and `MPI_Waitsome` do not list their
-- requests, so every open one is a candidate. The columns from `operation` on are the request's, or
-- else the call's own, and NULL if it has none.
--   request_event, request_name: The call that started the request; NULL if the call waits for no
--     request
CREATE VIEW mpi_pending AS
WITH calls AS (
  SELECT * FROM _mpi_calls
  WHERE event_id IN (SELECT event_id FROM _events WHERE duration IS NULL AND name_id IN
                     (SELECT name_id FROM _names WHERE source = 'mpi'))
), causes AS (
  SELECT event_id, event_id AS cause, NULL AS part FROM calls
  UNION ALL
  SELECT event_id, request, part FROM _mpi_taken WHERE event_id IN (SELECT event_id FROM calls)
  UNION ALL
  SELECT c.event_id, r.event_id, r.part FROM calls c CROSS JOIN mpi_open_requests r USING (process_id)
  WHERE c.name IN ('MPI_Waitany', 'MPI_Waitsome')
)
SELECT c.event_id, c.process_id, c.step, c.rank, c.name, c.start,
       nullif(w.cause, c.event_id) AS request_event,
       (SELECT name FROM _mpi_calls WHERE event_id = nullif(w.cause, c.event_id)) AS request_name,
       o.operation, o.comm_id, o.peer, o.peer_kind, o.tag, o.bytes, o.instance
FROM causes w
JOIN calls c USING (event_id)
LEFT JOIN (SELECT * FROM _mpi_operations WHERE event_id IN (SELECT cause FROM causes)) o
       ON o.event_id = w.cause AND o.part = coalesce(w.part, o.part)
WHERE w.part IS NOT NULL
   OR w.event_id NOT IN (SELECT event_id FROM causes WHERE part IS NOT NULL);

-- One row: a one-sided access or synchronisation.
--   target: The rank whose window it is; NULL for a call without one
--   put_bytes, get_bytes: The data sent to the target and fetched from it; NULL for a
--     synchronisation
--   epoch: Counts the epochs that the process opened on the window, from 1; NULL outside one
CREATE VIEW mpi_one_sided AS
SELECT e.event_id, e.process_id, e.step, e.rank, e.name, e.start, e.end, h.comm_id,
       (SELECT rank FROM _mpi_members WHERE slot = h.peer_slots + o.peer) AS target,
       o.put_bytes, o.get_bytes, o.epoch
FROM _mpi_one_sided o
CROSS JOIN _mpi_calls e ON e.event_id = o.event_id
LEFT JOIN _mpi_handles h ON h.slot = e.handles + o.comm;

-- One row: a read or write of MPI-IO.
--   path: The file's name, as it was opened
--   operation: `read` or `write`
--   position: The offset that the call was given; NULL at a file pointer
--   bytes, requested_bytes: What was moved, and what was asked for
CREATE VIEW mpi_io AS
SELECT e.event_id, e.process_id, e.step, e.rank, e.name, e.start, e.end, h.comm_id,
       (SELECT name FROM _mpi_comms WHERE comm_id = h.comm_id) AS path,
       CASE WHEN i.is_write THEN 'write' ELSE 'read' END AS operation, i.position,
       coalesce(s.bytes, i.bytes) AS bytes, i.bytes AS requested_bytes
FROM _mpi_io i
CROSS JOIN _mpi_calls e ON e.event_id = i.event_id
LEFT JOIN _mpi_handles h ON h.slot = e.handles + i.comm
LEFT JOIN _mpi_io_short s ON s.access = i.event_id;

-- One row: an MPI call that failed, or an `MPI_Abort`.
--   code: The error code, or the one that `MPI_Abort` was given
--   message: The error in words; NULL if the library has none for it
CREATE VIEW mpi_errors AS
SELECT e.event_id, e.process_id, e.step, e.rank, e.name, e.start, e.end, r.code, r.message
FROM _mpi_error r CROSS JOIN _mpi_calls e ON e.event_id = r.event_id;

-- One row: a communicator, window or file.
--   comm_id: Identifies it, alike for all members
--   object: `communicator`, `window` or `file`
--   name: Its name, or a file's path; NULL if it has none
--   made_by: The call that made it; NULL for a predefined one, and if its making was not seen
--   parent_id: The `comm_id` from which it was made; NULL for the world, and if its making was not
--     seen
--   size: The number of members, of both sides
--   is_inter: 1 for an inter-communicator, else 0
CREATE VIEW communicators AS
SELECT comm_id, step, object, name, made_by, parent_id, size + other_size AS size,
       other_size > 0 AS is_inter
FROM _mpi_comms;

-- One row: a member of a communicator, window or file.
--   side: 0 or 1: the group of an inter-communicator; else 0
--   comm_rank: Its rank within that side
CREATE VIEW communicator_members AS
SELECT slot >> 33 AS comm_id, slot >> 32 & 1 AS side, slot & 0xffffffff AS comm_rank, step, rank
FROM _mpi_members;
