-- The MPI part of an import; see import.sql. nsys numbers neither messages nor collectives, so they
-- are counted here, which is right only where the export has every one since MPI_Init.

-- module communicators: A duplicate is the n-th of its parent; any other is known by its root
CREATE TEMP TABLE comms (comm INTEGER PRIMARY KEY, process_id INTEGER, time INTEGER, handle INTEGER,
                         uid, parent_handle, comm_rank, size, key, is_world);
INSERT INTO comms
SELECT NULL, process_id, timestamp, commHandle, commUid, parentHandle, localRank, size,
       groupRoot << 32 | groupRootUid, NOT parentHandle AND size NOT NULL
FROM MPI_COMMUNICATORS c CROSS JOIN owners o ON o.rank = c.rank AND is_mpi ORDER BY timestamp;
CREATE INDEX temp.comms_by_handle ON comms (process_id, handle, time);
CREATE TEMP TABLE known (id INTEGER PRIMARY KEY, comm, comm_rank, size, parent, key);
INSERT INTO known
WITH RECURSIVE duplicates AS (
    SELECT *, row_number() OVER (PARTITION BY parent ORDER BY comm) AS turn
    FROM (SELECT comm, (SELECT max(comm) FROM comms p WHERE p.process_id = c.process_id
                        AND p.handle = c.parent_handle AND p.comm < c.comm) AS parent
          FROM comms c WHERE size IS NULL)
), sized(id, comm, comm_rank, size, parent, key) AS (
    SELECT comm, CASE WHEN is_world THEN 0 ELSE comm END, comm_rank, size,
           CASE WHEN NOT is_world THEN 0 END, ifnull(key, 0)
    FROM comms WHERE is_world OR size NOT NULL AND key NOT NULL
    UNION ALL
    SELECT d.comm, d.comm, comm_rank, size, s.comm, -turn FROM sized s JOIN duplicates d ON d.parent = id
)
SELECT * FROM sized;
-- Only the world's members are listed. Those of the others each tell their own place.
INSERT INTO _mpi_comm (process_id, time, comm, parent, key, side, comm_rank, size, remote_size,
                       local_group, object)
SELECT process_id, time, k.comm, parent, k.key, 0, k.comm_rank, k.size, 0,
       CASE WHEN is_world THEN 1 END, 'communicator'
FROM known k CROSS JOIN comms c ON c.comm = id;
INSERT INTO _mpi_group (process_id, time, members, position, first, stride, count)
SELECT process_id, time, 1, 0, 0, 1, size FROM comms WHERE is_world;
INSERT INTO _mpi_name (process_id, time, comm, name)
SELECT process_id, time, 0, 'MPI_COMM_WORLD' FROM comms WHERE is_world;

-- module operations: What each call asked for, on the communicator that its handle stood for then
CREATE TEMP TABLE mpi_calls (globalTid INTEGER, raw_start INTEGER, event_id, process_id, start, name,
                             PRIMARY KEY (globalTid, raw_start)) WITHOUT ROWID;
INSERT OR IGNORE INTO mpi_calls
SELECT globalTid, c.start + shift, event_id, process_id, c.start, name
FROM calls c CROSS JOIN owners ON process = globalTid >> 24, capture WHERE source = 'mpi';
CREATE TEMP TABLE whole (process_id INTEGER PRIMARY KEY);
INSERT OR IGNORE INTO whole SELECT process_id FROM mpi_calls WHERE name GLOB 'MPI_Init*';
CREATE TEMP TABLE asked (id INTEGER PRIMARY KEY, event_id, process_id INTEGER, start INTEGER, name,
                         role, comm, size, peer, tag, bytes, recv_bytes, handle INTEGER, is_persistent);
INSERT INTO asked
WITH halves AS (
    SELECT *, count(*) OVER call AS rows, first_value(row) OVER call = row AS is_first
    FROM MPI_P2P_EVENTS
    WINDOW call AS (PARTITION BY globalTid, start ORDER BY end, row
                    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
), operations AS (
    SELECT m.*, role, commHandle, commUid, ifnull(remoteRank, -2) AS peer, ifnull(tag, -1) AS tag,
           size AS bytes, NULL AS recv_bytes, requestHandle
    FROM halves h CROSS JOIN mpi_calls m ON m.globalTid = h.globalTid AND raw_start = h.start
    CROSS JOIN (SELECT 'send' AS role UNION ALL SELECT 'recv')
    WHERE name LIKE '%' || role || '%' AND (rows = 1 OR is_first = (role = 'send'))
    UNION ALL
    SELECT m.*, 'collective', commHandle, commUid, rootRank, NULL, ifnull(size, 0),
           ifnull(recvSize, 0), requestHandle
    FROM MPI_COLLECTIVES_EVENTS c
    CROSS JOIN mpi_calls m ON m.globalTid = c.globalTid AND raw_start = c.start
)
SELECT NULL, event_id, process_id, start, name, role, k.comm, k.size, peer, tag, bytes, recv_bytes,
       requestHandle, name GLOB '*_init'
FROM operations o LEFT JOIN known k ON k.id = (
    SELECT CASE WHEN uid IS commUid THEN comm END FROM comms c
    WHERE c.process_id = o.process_id AND handle = commHandle AND time <= start
    ORDER BY time DESC LIMIT 1);
CREATE INDEX temp.asked_by_handle ON asked (process_id, handle, start);

-- module posts: Each send and receive that began, with the call that completed it
CREATE TEMP TABLE posts (id INTEGER PRIMARY KEY, asked_id, event_id, part, process_id INTEGER,
                         start INTEGER, handle INTEGER);
INSERT INTO posts
SELECT NULL, id, event_id, 0, process_id, start, handle FROM asked WHERE NOT is_persistent;
CREATE TEMP VIEW handled AS
SELECT row, m.*, requestHandle FROM MPI_START_WAIT_EVENTS w
CROSS JOIN mpi_calls m ON m.globalTid = w.globalTid AND raw_start = w.start;
INSERT INTO posts
SELECT NULL, a.id, h.event_id, row_number() OVER (PARTITION BY h.event_id ORDER BY row) - 1,
       h.process_id, h.start, requestHandle
FROM handled h CROSS JOIN asked a ON a.id = (
    SELECT id FROM asked WHERE process_id = h.process_id AND handle = requestHandle
    AND start < h.start ORDER BY start DESC LIMIT 1)
WHERE h.name GLOB 'MPI_Start*' AND is_persistent;
CREATE INDEX temp.posts_by_handle ON posts (process_id, handle, start);
CREATE TEMP TABLE completions (id INTEGER PRIMARY KEY, done_event);
INSERT OR IGNORE INTO completions
SELECT * FROM (
    SELECT (SELECT id FROM posts WHERE process_id = h.process_id AND handle = requestHandle
            AND start < h.start ORDER BY start DESC LIMIT 1) AS id, event_id
    FROM handled h WHERE name NOT GLOB 'MPI_Start*' ORDER BY start)
WHERE id NOT NULL;

-- module numbers: The export does not say which message a wildcard request or a matched probe took
CREATE TEMP TABLE doubts AS
SELECT p.process_id, comm, CASE WHEN name LIKE '%mrecv' THEN -1 ELSE peer END AS peer, tag,
       CASE WHEN name NOT LIKE '%mrecv' THEN min(p.start) END AS since
FROM posts p CROSS JOIN asked a ON a.id = asked_id
WHERE role = 'recv' AND (peer = -1 OR peer >= 0 AND tag = -1 OR name LIKE '%mrecv')
GROUP BY 1, 2, 3, 4;
CREATE INDEX temp.doubts_by_tag ON doubts (process_id, tag);
CREATE TEMP TABLE sides AS
SELECT p.event_id, part, p.process_id, name, role, comm, size, peer, tag, bytes, recv_bytes,
       is_persistent, p.handle NOT NULL AS has_request, done_event,
       CASE WHEN comm NOT NULL AND p.process_id IN whole AND NOT (role = 'recv' AND EXISTS (
                     SELECT 1 FROM doubts d WHERE d.process_id = p.process_id
                     AND ifnull(d.comm, a.comm) = a.comm AND d.peer IN (-1, a.peer)
                     AND d.tag IN (-1, a.tag) AND ifnull(since, p.start) <= p.start))
            THEN row_number() OVER (
                PARTITION BY p.process_id, comm, role, tag, CASE WHEN tag NOT NULL THEN peer END
                ORDER BY p.start, part) - 1 END AS sequence
FROM posts p CROSS JOIN asked a ON a.id = asked_id LEFT JOIN completions c ON c.id = p.id;

-- module messages: In the collector's terms; see mpi/records.def
INSERT INTO _mpi_send (event_id, comm, peer, tag, bytes, sequence)
SELECT event_id, comm, peer, tag, bytes, sequence FROM sides WHERE role = 'send' AND NOT has_request;
INSERT INTO _mpi_isend (event_id, comm, peer, tag, bytes, sequence)
SELECT event_id, comm, peer, tag, bytes, sequence FROM sides
WHERE role = 'send' AND has_request AND NOT is_persistent;
INSERT INTO _mpi_receive (event_id, comm, peer, tag, bytes, mode)
SELECT event_id, comm, peer, tag, bytes, has_request FROM sides
WHERE role = 'recv' AND NOT is_persistent AND comm NOT NULL;
INSERT INTO _mpi_started (event_id, comm, peer, tag, bytes, sequence, is_receive, part)
SELECT event_id, comm, peer, tag, bytes, CASE role WHEN 'send' THEN sequence END, role = 'recv', part
FROM sides WHERE is_persistent AND role != 'collective';
INSERT INTO _mpi_received (event_id, comm, peer, tag, bytes, sequence, post)
SELECT ifnull(done_event, event_id), comm, peer, nullif(tag, -1),
       CASE WHEN NOT has_request THEN bytes END, sequence, event_id
FROM sides WHERE role = 'recv' AND peer >= 0 AND tag >= 0 AND (done_event OR NOT has_request)
ORDER BY 1;
INSERT INTO _mpi_completed (event_id, request, part)
SELECT done_event, event_id, part FROM sides WHERE done_event ORDER BY 1;
-- nsys counts some buffers once for each rank, and others in ways that cannot be undone.
INSERT INTO _mpi_collective (event_id, comm, instance, root, send_bytes, recv_bytes)
SELECT event_id, comm, sequence, peer,
       CASE WHEN is_unclear THEN NULL
            WHEN name LIKE '%allreduce' OR name LIKE '%allgather%' OR name LIKE '%bcast'
            THEN bytes / size ELSE bytes END,
       CASE WHEN is_unclear THEN NULL WHEN name LIKE '%reduce' THEN recv_bytes / size
            WHEN name LIKE '%bcast' AND bytes THEN 0 ELSE recv_bytes END
FROM (SELECT *, name LIKE '%scan' OR name LIKE '%reduce_scatter%' OR name LIKE '%neighbor%'
                    AS is_unclear FROM sides)
WHERE role = 'collective' AND NOT is_persistent;
INSERT INTO _diagnostics (step, rank, severity, code, message)
SELECT 0, rank, 'warning', 'not-matched', printf(
           'sends, receives or collectives that cannot be matched: %d; nsys''s export %s', count(*),
           CASE WHEN process_id NOT IN whole THEN 'begins after MPI_Init'
                WHEN comm NOT NULL OR name LIKE '%mrecv'
                THEN 'does not say which message a wildcard request or a matched probe took'
                ELSE 'does not describe their communicator' END)
FROM sides CROSS JOIN owners USING (process_id)
WHERE sequence IS NULL AND (peer IS NOT -2 OR name LIKE '%mrecv')
GROUP BY process_id, comm NOT NULL OR name LIKE '%mrecv';
