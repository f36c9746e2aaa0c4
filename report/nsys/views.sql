-- The tables of nsys's SQLite export; docs/nsys.md says where they differ. Columns have nsys's
-- order, and are NULL for what is not recorded. `process_id` and `rowid`, which is the `event_id`,
-- come after them. CROSS JOIN fixes the order of the loops, and LIMIT -1 has a small view made once
-- and indexed.

-- Columns of the views below:
--   rowid: The `event_id`; NULL for a row that is no event
--   globalPid: The process, as in `processes`
--   globalTid: The thread: `globalPid` plus its `tid`
--   nameId, textId: The event's name, in `StringIds`
--   id, name, label: The number that other tables hold, and nsys's constant and words for it
--   commHandle: The process's own number for the communicator; NULL if the call has none on record
--   commUid: The communicator's `comm_id`; NULL likewise
--   requestHandle: The `event_id` of the call that started the request, plus 2^40 times its `part`;
--     NULL without a request
--   correlationId: The `event_id` of the host's call; NULL if it is not on record, and for OpenACC
--   deviceId: As `device`
--   contextId, streamId: The ids of the CUDA context and stream; NULL if not known
--   graphId: The id of the CUDA graph; NULL outside a graph
--   bytes: The size, in bytes
--   uuid: The GPU's UUID
--   eventKind: 1 init, 2 shutdown, 4 launch, 5 upload, 6 download, 7 wait, 9 compute, 10 update, 11
--     enter data, 12 exit data, 0 other
--   DeviceType: 2 on the host, 4 on a device
--   lineNo, srcFile, funcName: The place in the source, with the texts in `StringIds`; NULL if not
--     known
--   callchainId, greenContextId, cuDeviceId, cuContextId, cuStreamId: Always NULL

CREATE VIEW _nsys_threads AS
SELECT thread_id, process_id, rank, globalPid, globalPid | (tid & 0xffffff) AS globalTid, t.name
FROM _threads t CROSS JOIN processes USING (process_id) LIMIT -1;

-- A kernel's base name is the last of the counted words that its symbol starts with.
CREATE VIEW _kernel_names AS
WITH RECURSIVE words(name_id, name, symbol, word, rest, place) AS (
    SELECT name_id, name, symbol, name, ltrim(substr(symbol, 3), 'NLSt'), 0
    FROM _names WHERE source = 'gpu' AND kind = 'kernel'
    UNION ALL
    SELECT name_id, name, symbol, substr(ltrim(rest, '0123456789'), 1, CAST(rest AS INTEGER)),
           ltrim(substr(ltrim(rest, '0123456789'), CAST(rest AS INTEGER) + 1), 'L'), place + 1
    FROM words WHERE rest GLOB '[1-9]*' AND (place = 0 OR symbol GLOB '_ZN*')
)
SELECT name_id, name, ifnull(symbol, name) AS symbol, word AS base, max(place)
FROM words GROUP BY name_id;

-- One row: a text that other tables refer to.
--   id, value: The number that other tables hold, and the text
CREATE VIEW StringIds AS
SELECT row_number() OVER (ORDER BY value) AS id, value
FROM (SELECT name AS value FROM _names WHERE source != 'nvtx'
      UNION SELECT symbol FROM _names UNION SELECT base FROM _kernel_names
      UNION SELECT name FROM _threads UNION SELECT name FROM _nvtx_resource
      UNION SELECT file FROM _openacc_source UNION SELECT function FROM _openacc_source
      UNION SELECT file FROM _site UNION SELECT function FROM _site
      UNION SELECT kernel FROM _openacc_kernel UNION SELECT variable FROM _openacc_bytes)
WHERE value IS NOT NULL;

-- `family` says which of the MPI tables has the call.
CREATE VIEW _nsys_names AS
SELECT name_id, source, kind, name, id,
       CASE WHEN source != 'mpi' THEN source
            WHEN name GLOB 'MPI_*[Ss]end*' OR name GLOB 'MPI_*[Rr]ecv*' THEN 'p2p'
            WHEN name GLOB 'MPI_Start*' OR name GLOB 'MPI_Wait*' OR name GLOB 'MPI_Test[as]*'
              OR name = 'MPI_Test' THEN 'start-wait'
            WHEN name GLOB '*[Bb]arrier*' OR name GLOB '*[Bb]cast*' OR name GLOB '*[Gg]ather*'
              OR name GLOB '*[Ss]catter*' OR name GLOB '*lltoall*' OR name GLOB '*[Ss]can*'
              OR name GLOB '*[Rr]educe*' AND name NOT GLOB '*_local*' THEN 'collectives'
            ELSE 'other' END AS family
FROM _names CROSS JOIN StringIds ON value = name WHERE source != 'nvtx' LIMIT -1;

CREATE VIEW _nsys_events AS
SELECT e.event_id, e.name_id, e.start, e.start + e.duration AS end, t.process_id, t.globalPid,
       t.globalTid, n.family, n.kind, n.name, n.id
FROM _events e
CROSS JOIN _nsys_names n ON n.name_id = e.name_id
CROSS JOIN _nsys_threads t ON t.thread_id = e.thread_id
WHERE e.duration IS NOT NULL;

-- One row: a thread, with its NVTX name if it has one.
--   nameId: The name, in `StringIds`
--   priority: Always NULL
CREATE VIEW ThreadNames AS
SELECT s.id AS nameId, NULL AS priority, globalTid
FROM (SELECT globalTid, ifnull(n.name, t.name) AS name, max(t.thread_id) FROM _nsys_threads t
      LEFT JOIN nvtx_thread_names n ON n.process_id = t.process_id AND n.tid = globalTid & 0xffffff
      GROUP BY globalTid)
CROSS JOIN StringIds s ON s.value = name;

-- One row: the run's time 0.
--   utcEpochNs, utcTime: As Unix time in nanoseconds, and as ISO 8601 text
--   localTime: Always NULL
--   systemClockNs: By the reference host's raw monotonic clock, in nanoseconds
CREATE VIEW TARGET_INFO_SESSION_START_TIME AS
SELECT start_utc_ns AS utcEpochNs,
       strftime('%Y-%m-%dT%H:%M:%S', start_utc_ns / 1000000000, 'unixepoch') AS utcTime,
       NULL AS localTime, origin_ns AS systemClockNs
FROM _run;

-- One row: the run's length.
--   globalVid: The part that every globalPid starts with
--   duration: In nanoseconds
--   startTime, stopTime: By the reference host's raw monotonic clock, in nanoseconds
CREATE VIEW ANALYSIS_DETAILS AS
SELECT 1 << 48 AS globalVid, length AS duration, origin_ns AS startTime,
       origin_ns + length AS stopTime
FROM _run, (SELECT ifnull(max(end), 0) AS length FROM _tasks);

-- One row: a fact about the file.
--   name, value: nsys's key, and its value as text
CREATE VIEW META_DATA_EXPORT (name, value) AS
VALUES ('EXPORT_PRODUCT_NAME', 'trace'), ('EXPORT_PRODUCT_VERSION', (SELECT version FROM _run)),
       ('EXPORT_SCHEMA_VERSION', '3.24.8'), ('EXPORT_SCHEMA_VERSION_MAJOR', '3'),
       ('EXPORT_SCHEMA_VERSION_MINOR', '24'), ('EXPORT_SCHEMA_VERSION_MICRO', '8');

-- NVTX and the C library.

CREATE VIEW _nsys_domains AS
SELECT domain, row_number() OVER (ORDER BY domain) AS id
FROM (SELECT domain FROM _names WHERE source = 'nvtx' UNION SELECT domain FROM _nvtx_category)
WHERE domain IS NOT NULL;

-- What NVTX has named. A domain is named where a process first uses it.
CREATE VIEW _nsys_namings AS
SELECT min(e.start) AS start, 75 AS type, NULL AS category, domain AS name, domain, globalTid,
       process_id
FROM (SELECT 1 FROM _nsys_domains LIMIT 1)
CROSS JOIN _events e
CROSS JOIN _names n ON n.name_id = e.name_id AND n.source = 'nvtx' AND n.domain IS NOT NULL
CROSS JOIN _nsys_threads t ON t.thread_id = e.thread_id
GROUP BY globalPid, domain
UNION ALL
SELECT time, 33, category, c.name, domain, globalPid | pid, process_id
FROM _nvtx_category c CROSS JOIN processes USING (process_id)
UNION ALL
SELECT time, 39, NULL, n.name, NULL, globalPid | (tid & 0xffffff), process_id
FROM nvtx_thread_names n CROSS JOIN processes USING (process_id);

-- One row: a range, a mark, or a name that the program gave.
--   end: As in `events`; NULL for all but a range that ended
--   eventType: 59 a push/pop range, 60 a start/end range, 34 a mark; the name of a domain (75), a
--     category (33) or a thread (39)
--   rangeId: The `event_id` of a start/end range; else NULL
--   category, color: As in `nvtx_annotations`
--   text: The name
--   endGlobalTid: The thread that ended the range; NULL unless it is another
--   domainId: Numbers the domains; 0 for the default one
--   uint64Value, int64Value, doubleValue, uint32Value, int32Value, floatValue: The payload, if it
--     has that type; else NULL
--   textId, jsonTextId, jsonText, binaryData: Always NULL
CREATE VIEW NVTX_EVENTS AS
SELECT e.start, CASE WHEN n.kind != 'mark' THEN e.start + e.duration END AS end,
       CASE n.kind WHEN 'push-pop' THEN 59 WHEN 'start-end' THEN 60 ELSE 34 END AS eventType,
       CASE n.kind WHEN 'start-end' THEN e.event_id END AS rangeId, n.category, n.color,
       n.name AS text, t.globalTid,
       (SELECT t.globalPid | tid FROM _far_ends f CROSS JOIN _threads USING (thread_id)
        WHERE f.event_id = e.event_id AND f.thread_id != e.thread_id) AS endGlobalTid,
       NULL AS textId, ifnull(d.id, 0) AS domainId,
       CASE v.type WHEN 1 THEN v.int_value END AS uint64Value,
       CASE v.type WHEN 2 THEN v.int_value END AS int64Value,
       CASE v.type WHEN 3 THEN v.real_value END AS doubleValue,
       CASE v.type WHEN 4 THEN v.int_value END AS uint32Value,
       CASE v.type WHEN 5 THEN v.int_value END AS int32Value,
       CASE v.type WHEN 6 THEN v.real_value END AS floatValue,
       NULL AS jsonTextId, NULL AS jsonText, NULL AS binaryData, t.process_id, e.event_id AS rowid
FROM _events e
CROSS JOIN _names n ON n.name_id = e.name_id AND n.source = 'nvtx'
                   AND n.kind IN ('push-pop', 'start-end', 'mark')
CROSS JOIN _nsys_threads t ON t.thread_id = e.thread_id
LEFT JOIN _nsys_domains d ON d.domain = n.domain
LEFT JOIN _nvtx_payload v ON v.event_id = e.event_id
UNION ALL
SELECT start, NULL, type, NULL, category, NULL, name, globalTid, NULL, NULL, ifnull(d.id, 0), NULL,
       NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, process_id, NULL
FROM _nsys_namings LEFT JOIN _nsys_domains d USING (domain);

-- One row: a call of the C library that took at least `--osrt-threshold`.
--   eventClass: Always 27
--   nestingLevel: Always 0
--   returnValue, argumentsId: Always NULL
CREATE VIEW OSRT_API AS
SELECT start, end, 27 AS eventClass, globalTid, id AS nameId, NULL AS returnValue,
       0 AS nestingLevel, NULL AS callchainId, NULL AS argumentsId, process_id, event_id AS rowid
FROM _nsys_events WHERE family = 'osrt';

-- MPI.

-- One row: a thread of an MPI process.
CREATE VIEW MPI_RANKS AS
SELECT DISTINCT globalTid, t.rank FROM _nsys_threads t CROSS JOIN _processes USING (process_id)
WHERE world_size IS NOT NULL;

-- One row: a communicator in one of its members.
--   timestamp: When it was made, as for `time`
--   parentHandle: The `commHandle` from which it was made, or 0
--   localRank, size: The process's rank within it, and the size of its group
--   groupRoot: The rank of that group's first member
--   groupRootUid: The same as `commUid`
--   members: Always NULL
CREATE VIEW MPI_COMMUNICATORS AS
SELECT p.rank, c.time AS timestamp, c.comm + 1 AS commHandle,
       ifnull(c.parent + 1, 0) AS parentHandle, c.comm_rank AS localRank, c.size,
       (SELECT rank FROM _mpi_members WHERE slot = h.own_slot - c.comm_rank) AS groupRoot,
       h.comm_id AS groupRootUid, NULL AS members, h.comm_id AS commUid, process_id
FROM _mpi_comm c CROSS JOIN _processes p USING (process_id)
LEFT JOIN _mpi_handles h ON h.slot = (process_id << 32) + c.comm
WHERE c.object = 'communicator';

-- One row: a call that sends or receives.
--   tag: NULL for a wildcard that the call itself did not resolve
--   remoteRank: The peer, within the communicator; negative for a wildcard or `MPI_PROC_NULL`
--   size: The bytes sent or received, or the room of a receive that a later call completes; NULL
--     for a call that only makes a persistent request
CREATE VIEW MPI_P2P_EVENTS AS
SELECT start, end, globalTid, id AS textId, coalesce(s.comm, i.comm, r.comm) + 1 AS commHandle,
       (SELECT comm_id FROM _mpi_handles
        WHERE slot = (process_id << 32) + coalesce(s.comm, i.comm, r.comm)) AS commUid,
       nullif(coalesce(s.tag, i.tag, a.tag, r.tag), -1) AS tag,
       coalesce(s.peer, i.peer, a.peer, r.peer) AS remoteRank,
       coalesce(s.bytes, i.bytes, a.bytes, r.bytes) AS size,
       CASE WHEN i.event_id OR r.mode = 1 THEN e.event_id END AS requestHandle, process_id,
       e.event_id AS rowid
FROM _nsys_events e
LEFT JOIN _mpi_send s ON s.event_id = e.event_id
LEFT JOIN _mpi_isend i ON i.event_id = e.event_id
LEFT JOIN _mpi_receive r ON r.event_id = e.event_id
LEFT JOIN _mpi_received a ON a.event_id = e.event_id AND a.post = e.event_id
WHERE family = 'p2p';

-- One row: a collective call.
--   rootRank: The root, within the communicator; NULL without one
--   size, recvSize: The bytes sent and received, counting a buffer once for each rank that gets or
--     gives it; NULL for none
CREATE VIEW MPI_COLLECTIVES_EVENTS AS
SELECT start, end, globalTid, id AS textId, c.comm + 1 AS commHandle, h.comm_id AS commUid,
       c.root AS rootRank,
       nullif(c.send_bytes, 0) * CASE WHEN e.name LIKE '%allreduce%' OR e.name LIKE '%allgather%'
                                        OR e.name LIKE '%bcast%' THEN m.size ELSE 1 END AS size,
       nullif(CASE WHEN e.name LIKE '%bcast%' THEN max(c.send_bytes, c.recv_bytes)
                   WHEN e.name LIKE '%reduce%' AND e.name NOT LIKE '%scatter%'
                   THEN c.recv_bytes * m.size ELSE c.recv_bytes END, 0) AS recvSize,
       CASE WHEN e.name GLOB 'MPI_I*' THEN e.event_id END AS requestHandle, process_id,
       e.event_id AS rowid
FROM _nsys_events e
LEFT JOIN _mpi_collective c ON c.event_id = e.event_id
LEFT JOIN _mpi_handles h ON h.slot = (process_id << 32) + c.comm
LEFT JOIN _mpi_comms m ON m.comm_id = h.comm_id
WHERE family = 'collectives';

-- One row: a request that a call started or completed, or such a call without one.
CREATE VIEW MPI_START_WAIT_EVENTS AS
SELECT start, end, globalTid, id AS textId, r.request + (r.part << 40) AS requestHandle, process_id,
       e.event_id AS rowid
FROM _nsys_events e
LEFT JOIN (SELECT * FROM _mpi_taken UNION ALL SELECT event_id, event_id, part FROM _mpi_started
           UNION ALL SELECT event_id, event_id, part FROM _mpi_started_collective) r
       ON r.event_id = e.event_id
WHERE family = 'start-wait';

-- One row: any other MPI call.
CREATE VIEW MPI_OTHER_EVENTS AS
SELECT start, end, globalTid, id AS textId, process_id, event_id AS rowid
FROM _nsys_events WHERE family = 'other';

-- CUDA.

-- One row: a call to the CUDA runtime or driver.
--   eventClass: 0 for the runtime, 1 for the driver
--   returnValue: The error code, or 0
CREATE VIEW CUPTI_ACTIVITY_KIND_RUNTIME AS
SELECT start, end, name NOT GLOB 'cuda*' AS eventClass, globalTid, event_id AS correlationId,
       id AS nameId,
       ifnull((SELECT code FROM _cuda_error x WHERE x.event_id = e.event_id), 0) AS returnValue,
       NULL AS callchainId, process_id, event_id AS rowid
FROM _nsys_events e WHERE family = 'cuda';

CREATE VIEW _nsys_contexts AS
SELECT process_id, stream, min(context) AS context FROM _cuda_stream GROUP BY 1, 2;

-- One row: a kernel that ran.
--   demangledName, shortName, mangledName: The kernel's full name, base name and symbol, in
--     `StringIds`
--   registersPerThread, gridX, gridY, gridZ, blockX, blockY, blockZ, graphNodeId: As in `kernels`
--   staticSharedMemory, dynamicSharedMemory, localMemoryPerThread: As in `kernels`, in bytes
--   launchType, cacheConfig, localMemoryTotal, gridId, sharedMemoryExecuted,
--     sharedMemoryLimitConfig, qmdBulkReleaseDone, qmdPreexitDone, qmdLastCtaDone: Always NULL
CREATE VIEW CUPTI_ACTIVITY_KIND_KERNEL AS
SELECT start, end, device AS deviceId, context AS contextId, NULL AS greenContextId,
       stream AS streamId, launch AS correlationId, globalPid, e.id AS demangledName,
       n.base AS shortName, n.symbol AS mangledName, NULL AS launchType, NULL AS cacheConfig,
       registers AS registersPerThread, grid_x AS gridX, grid_y AS gridY, grid_z AS gridZ,
       block_x AS blockX, block_y AS blockY, block_z AS blockZ, static_shared AS staticSharedMemory,
       dynamic_shared AS dynamicSharedMemory, local AS localMemoryPerThread,
       NULL AS localMemoryTotal, NULL AS gridId, NULL AS sharedMemoryExecuted, node AS graphNodeId,
       NULL AS sharedMemoryLimitConfig, NULL AS qmdBulkReleaseDone, NULL AS qmdPreexitDone,
       NULL AS qmdLastCtaDone, graph AS graphId, process_id, event_id AS rowid
FROM _cuda_kernel CROSS JOIN _nsys_events e USING (event_id)
CROSS JOIN (SELECT name_id, b.id AS base, s.id AS symbol FROM _kernel_names k
            CROSS JOIN StringIds b ON b.value = k.base CROSS JOIN StringIds s ON s.value = k.symbol
            LIMIT -1) n USING (name_id)
LEFT JOIN _nsys_contexts USING (process_id, stream);

-- One row: a direction of copies.
CREATE VIEW ENUM_CUDA_MEMCPY_OPER AS
SELECT column1 AS id, 'CUDA_MEMCPY_KIND_' || column2 AS name, column3 AS label FROM (VALUES
    (0, 'UNKNOWN', 'Unknown'), (1, 'HTOD', 'Host-to-Device'), (2, 'DTOH', 'Device-to-Host'),
    (3, 'HTOA', 'Host-to-Array'), (4, 'ATOH', 'Array-to-Host'), (5, 'ATOA', 'Array-to-Array'),
    (6, 'ATOD', 'Array-to-Device'), (7, 'DTOA', 'Device-to-Array'), (8, 'DTOD', 'Device-to-Device'),
    (9, 'HTOH', 'Host-to-Host'), (10, 'PTOP', 'Peer-to-Peer'),
    (11, 'UVM_HTOD', 'Unified Host-to-Device'), (12, 'UVM_DTOH', 'Unified Device-to-Host'),
    (13, 'UVM_DTOD', 'Unified Device-to-Device'));

-- One row: a kind of memory.
CREATE VIEW ENUM_CUDA_MEM_KIND AS
SELECT column1 AS id, 'CUDA_MEMOPR_MEMORY_KIND_' || upper(replace(column2, ' ', '_')) AS name,
       column2 AS label
FROM (VALUES (0, 'Pageable'), (1, 'Pinned'), (2, 'Device'), (3, 'Array'), (4, 'Managed'),
             (5, 'Device Static'), (6, 'Managed Static'), (7, 'Unknown'));

-- One row: a copy, or a migration of unified memory.
--   copyKind: A row of `ENUM_CUDA_MEMCPY_OPER`
--   srcKind, dstKind: Rows of `ENUM_CUDA_MEM_KIND`; NULL for a migration
--   srcDeviceId, dstDeviceId: As `src_device` and `dst_device` in `gpu_copies` or `gpu_migrations`
--   migrationCause, virtualAddress: CUPTI's number for a migration's cause, and its address; NULL
--     for a copy
--   deprecatedSrcId, srcContextId, dstContextId, graphNodeId, copyCount: Always NULL
CREATE VIEW CUPTI_ACTIVITY_KIND_MEMCPY AS
SELECT start, end, device AS deviceId, context AS contextId, NULL AS greenContextId,
       stream AS streamId, launch AS correlationId, globalPid, bytes,
       coalesce(unified_kind, o.id, 0) AS copyKind, NULL AS deprecatedSrcId,
       (src_kind + 7) % 8 AS srcKind, (dst_kind + 7) % 8 AS dstKind, src_device AS srcDeviceId,
       NULL AS srcContextId, dst_device AS dstDeviceId, NULL AS dstContextId,
       cause AS migrationCause, NULL AS graphNodeId, address AS virtualAddress, NULL AS copyCount,
       process_id, event_id AS rowid
FROM (SELECT event_id, launch, device, stream, bytes, src_kind, dst_kind, src_device, dst_device,
             NULL AS unified_kind, NULL AS cause, NULL AS address FROM _cuda_copy
      UNION ALL
      SELECT event_id, NULL, ifnull(dst_device, src_device), NULL, bytes, NULL, NULL, src_device,
             dst_device, CASE WHEN src_device IS NULL THEN 11 WHEN dst_device IS NULL THEN 12
                              ELSE 13 END, cause, address FROM _cuda_migration LIMIT -1)
CROSS JOIN _nsys_events e USING (event_id)
LEFT JOIN _nsys_contexts USING (process_id, stream)
LEFT JOIN (SELECT id, 'memcpy ' || lower(replace(label, '-', ' ')) AS name
           FROM ENUM_CUDA_MEMCPY_OPER LIMIT -1) o ON o.name = e.name;

-- One row: a memset.
--   value: What the memory was set to
--   graphNodeId, memKind: Always NULL
CREATE VIEW CUPTI_ACTIVITY_KIND_MEMSET AS
SELECT start, end, device AS deviceId, context AS contextId, NULL AS greenContextId,
       stream AS streamId, launch AS correlationId, globalPid, value, bytes, NULL AS graphNodeId,
       NULL AS memKind, process_id, event_id AS rowid
FROM _cuda_memset CROSS JOIN _nsys_events USING (event_id)
LEFT JOIN _nsys_contexts USING (process_id, stream);

-- One row: a graph that was traced as a whole.
--   graphExecId: Always NULL
CREATE VIEW CUPTI_ACTIVITY_KIND_GRAPH_TRACE AS
SELECT start, end, device AS deviceId, context AS contextId, NULL AS greenContextId,
       stream AS streamId, launch AS correlationId, globalPid, graph AS graphId,
       NULL AS graphExecId, process_id, event_id AS rowid
FROM _cuda_graph CROSS JOIN _nsys_events USING (event_id)
LEFT JOIN _nsys_contexts USING (process_id, stream);

-- One row: a kind of synchronisation.
CREATE VIEW ENUM_CUPTI_SYNC_TYPE AS
SELECT column1 AS id, 'CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_' || column2 AS name, column3 AS label
FROM (VALUES (0, 'UNKNOWN', 'Unknown'), (1, 'EVENT_SYNCHRONIZE', 'Event sync'),
             (2, 'STREAM_WAIT_EVENT', 'Stream wait sync'), (3, 'STREAM_SYNCHRONIZE', 'Stream sync'),
             (4, 'CONTEXT_SYNCHRONIZE', 'Context sync'));

-- One row: a call that waits for an event, a stream or the device, or makes a stream wait.
--   syncType: A row of `ENUM_CUPTI_SYNC_TYPE`
--   eventId: The CUDA event's handle; NULL if the call names none
--   deviceId, deprecatedSyncType, eventSyncId: Always NULL
CREATE VIEW CUPTI_ACTIVITY_KIND_SYNCHRONIZATION AS
SELECT start, end, NULL AS deviceId, context AS contextId, NULL AS greenContextId,
       stream AS streamId, event_id AS correlationId, globalPid, NULL AS deprecatedSyncType,
       CASE WHEN name GLOB 'cu*EventSync*' THEN 1 WHEN name GLOB 'cu*StreamWait*' THEN 2
            WHEN name GLOB 'cu*StreamSync*' THEN 3 ELSE 4 END AS syncType,
       handle AS eventId, NULL AS eventSyncId, process_id, event_id AS rowid
FROM _nsys_events LEFT JOIN _cuda_order USING (event_id)
LEFT JOIN _nsys_contexts USING (process_id, stream)
WHERE family = 'cuda' AND (name GLOB '*Synchronize*' OR name GLOB '*StreamWaitEvent*');

-- One row: a CUDA device index, with the GPU that the first process to use it saw there.
--   vmId: Always 0
--   id, cuDevice: As `device`
--   name, busLocation: The model, and its PCI address
--   l2CacheSize, totalMemory: In bytes
--   memoryBandwidth: The peak, in bytes a second
--   clockRate: The SMs' peak clock, in Hz
--   smCount, maxShmemPerSm, maxRegistersPerSm, maxWarpsPerSm, maxBlocksPerSm: The number of SMs,
--     and the most that one holds, with shared memory in bytes
--   threadsPerWarp: Always 32
--   computeMajor, computeMinor, smMajor, smMinor: The compute capability
--   isDiscrete, pwGpuId, luid, chipName: Always NULL
CREATE VIEW TARGET_INFO_GPU AS
SELECT 0 AS vmId, device AS id, name, pci_address AS busLocation, NULL AS isDiscrete,
       l2_bytes AS l2CacheSize, memory_bytes AS totalMemory,
       memory_clock_khz * memory_bus_bits * 250 AS memoryBandwidth, clock_khz * 1000 AS clockRate,
       sm_count AS smCount, NULL AS pwGpuId, uuid, NULL AS luid, NULL AS chipName,
       device AS cuDevice, shared_per_sm AS maxShmemPerSm, registers_per_sm AS maxRegistersPerSm,
       32 AS threadsPerWarp, threads_per_sm / 32 AS maxWarpsPerSm, blocks_per_sm AS maxBlocksPerSm,
       compute_major AS computeMajor, compute_minor AS computeMinor, compute_major AS smMajor,
       compute_minor AS smMinor, min(process_id) AS process_id
FROM _cuda_device GROUP BY device;

-- One row: a device that a process can see.
--   gpuId, cudaId: As `device`
--   pid: As `globalPid` holds it
--   numMultiprocessors: The number of SMs
CREATE VIEW TARGET_INFO_CUDA_DEVICE AS
SELECT device AS gpuId, device AS cudaId, globalPid >> 24 & 0xffffff AS pid, uuid,
       sm_count AS numMultiprocessors, process_id
FROM _cuda_device CROSS JOIN processes USING (process_id);

-- OpenACC.

CREATE VIEW _nsys_openacc AS
SELECT a.start, a.end, e.id AS nameId, globalTid,
       CASE a.name WHEN 'init' THEN 1 WHEN 'shutdown' THEN 2 WHEN 'launch' THEN 4
                   WHEN 'upload' THEN 5 WHEN 'download' THEN 6 WHEN 'wait' THEN 7
                   WHEN 'update' THEN 10 WHEN 'enter data' THEN 11 WHEN 'exit data' THEN 12
                   ELSE CASE a.kind WHEN 'compute' THEN 9 ELSE 0 END END AS eventKind,
       CASE WHEN on_host THEN 2 ELSE 4 END AS DeviceType, line AS lineNo, f.id AS srcFile,
       g.id AS funcName, gangs AS numGangs, workers AS numWorkers, vector_length AS vectorLength,
       k.id AS kernelName, bytes, v.id AS varName, a.process_id, a.event_id AS rowid
FROM openacc_events a CROSS JOIN _nsys_events e ON e.event_id = a.event_id
LEFT JOIN StringIds f ON f.value = file LEFT JOIN StringIds g ON g.value = function
LEFT JOIN StringIds k ON k.value = kernel LEFT JOIN StringIds v ON v.value = variable;

-- One row: an OpenACC transfer.
--   varName: The variable, in `StringIds`; NULL if not known
CREATE VIEW CUPTI_ACTIVITY_KIND_OPENACC_DATA AS
SELECT start, end, nameId, globalTid, eventKind, DeviceType, lineNo, NULL AS cuDeviceId,
       NULL AS cuContextId, NULL AS cuStreamId, srcFile, funcName, NULL AS correlationId, bytes,
       varName, process_id, rowid
FROM _nsys_openacc WHERE eventKind IN (5, 6);

-- One row: an OpenACC launch.
--   numGangs, numWorkers, vectorLength: The shape of the launch
--   kernelName: The kernel, in `StringIds`
CREATE VIEW CUPTI_ACTIVITY_KIND_OPENACC_LAUNCH AS
SELECT start, end, nameId, globalTid, eventKind, DeviceType, lineNo, NULL AS cuDeviceId,
       NULL AS cuContextId, NULL AS cuStreamId, srcFile, funcName, NULL AS correlationId, numGangs,
       numWorkers, vectorLength, kernelName, process_id, rowid
FROM _nsys_openacc WHERE eventKind = 4;

-- One row: any other OpenACC event.
CREATE VIEW CUPTI_ACTIVITY_KIND_OPENACC_OTHER AS
SELECT start, end, nameId, globalTid, eventKind, DeviceType, lineNo, NULL AS cuDeviceId,
       NULL AS cuContextId, NULL AS cuStreamId, srcFile, funcName, NULL AS correlationId,
       process_id, rowid
FROM _nsys_openacc WHERE eventKind NOT IN (4, 5, 6);
