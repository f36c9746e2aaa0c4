-- Fills a draft rank file from an export. The modules of this file, of import_mpi.sql and of
-- import_gpu.sql run in order. They read the views of source.sql, and `given`, whose one row has the
-- export's `file` name and its `place` among the files. A `process` is a globalTid >> 24.
-- Columns that are looked up are declared INTEGER, or SQLite would not use their index.

-- module capture: When, where and as what the export was recorded
CREATE TEMP VIEW environment AS
SELECT substr(value, 1, instr(value, '=') - 1) AS name,
       trim(substr(value, instr(value, '=') + 1), '"') AS value
FROM META_DATA_CAPTURE WHERE name = 'PROCESS_0:ENVIRONMENT_VARIABLE'
UNION ALL
-- Up to nsys 2023, only nsys's own environment is there, as A=B;C=D.
SELECT wanted, substr(rest, 1, instr(rest, ';') - 1)
FROM (SELECT column1 AS wanted,
             substr(list, instr(list, ';' || column1 || '=') + length(column1) + 2) AS rest
      FROM (SELECT ';' || value || ';' AS list FROM TARGET_INFO_SYSTEM_ENV
            WHERE name = 'DeviceEnvironment' AND NOT EXISTS (SELECT 1 FROM META_DATA_CAPTURE)),
           (VALUES ('SLURM_JOB_ID'), ('SLURM_STEP_ID'), ('PMIX_NAMESPACE'), ('OMPI_COMM_WORLD_RANK'),
                   ('PMI_RANK'), ('PMIX_RANK'), ('RANK'), ('SLURM_PROCID'))
      WHERE instr(list, ';' || column1 || '='));
-- Up to nsys 2023, a rank is only in its thread's name, and its calls are ranges of the domain MPI.
CREATE TEMP TABLE named_ranks AS
SELECT globalTid, CAST(substr(text, 10) AS INTEGER) AS rank FROM NVTX_EVENTS
WHERE eventType = 39 AND text GLOB 'MPI Rank [0-9]*' AND NOT EXISTS (SELECT 1 FROM MPI_RANKS);
CREATE TEMP VIEW world_ranks AS
SELECT globalTid, rank FROM MPI_RANKS UNION ALL SELECT globalTid, rank FROM named_ranks;
CREATE TEMP TABLE capture AS
SELECT utcEpochNs AS start_utc_ns, systemClockNs AS clock_ns,
       ifnull((SELECT CAST(value AS INTEGER)
               FROM (SELECT * FROM META_DATA_EXPORT UNION ALL SELECT * FROM EXPORT_META_DATA)
               WHERE name = 'EXPORT_CONFIG_TIME_SHIFT'), 0) AS shift,
       ifnull((SELECT valid(value) FROM TARGET_INFO_SYSTEM_ENV WHERE name = 'Hostname'), file) AS host,
       (SELECT valid(group_concat(value, ' ')) FROM META_DATA_CAPTURE
        WHERE name = 'PROCESS_0:COMMAND' OR name GLOB 'PROCESS_0:ARGUMENT_*') AS command,
       ifnull((SELECT group_concat(value, ' ') FROM (
                   SELECT value FROM environment
                   WHERE name IN ('SLURM_JOB_ID', 'SLURM_STEP_ID') AND NOT EXISTS (
                             SELECT 1 FROM environment WHERE name = 'PMIX_NAMESPACE')
                      OR name = 'PMIX_NAMESPACE' ORDER BY name)), '') AS launch,
       coalesce((SELECT min(rank) FROM world_ranks),
                (SELECT CAST(value AS INTEGER) FROM environment
                 WHERE name IN ('OMPI_COMM_WORLD_RANK', 'PMI_RANK', 'PMIX_RANK', 'RANK',
                                'SLURM_PROCID') ORDER BY name LIMIT 1),
                place) AS rank
FROM given LEFT JOIN TARGET_INFO_SESSION_START_TIME LIMIT 1;
INSERT INTO _run (version, origin_ns, start_utc_ns)
SELECT version, coalesce(clock_ns, start_utc_ns, 0), start_utc_ns FROM capture, given;

-- module labels: Texts, and the names that we have for nsys's
CREATE TEMP TABLE texts (id INTEGER PRIMARY KEY, text);
INSERT OR IGNORE INTO texts SELECT id, valid(value) FROM StringIds;
CREATE TEMP TABLE domains (process INTEGER, id INTEGER, name, PRIMARY KEY (process, id))
WITHOUT ROWID;
INSERT OR IGNORE INTO domains
SELECT globalTid >> 24, domainId, ifnull(t.text, valid(e.text))
FROM NVTX_EVENTS e LEFT JOIN texts t ON t.id = textId WHERE eventType = 75;
CREATE TEMP VIEW annotations AS
SELECT e.*, coalesce(t.text, valid(e.text), '') AS label, d.name AS domain,
       d.name IS 'MPI' AND ifnull(t.text, e.text) GLOB 'MPI_*' AND eventType = 59
           AND EXISTS (SELECT 1 FROM named_ranks) AS is_mpi_call
FROM NVTX_EVENTS e LEFT JOIN texts t ON t.id = textId
LEFT JOIN domains d ON d.process = globalTid >> 24 AND d.id = domainId;
-- Classes 0, 1 and 13 are calls of the runtime and the driver. With --cudabacktrace, a call may have
-- a second row, of class 67.
CREATE TEMP TABLE repeated_calls (row INTEGER PRIMARY KEY);
INSERT INTO repeated_calls
SELECT row FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE eventClass = 67 AND (globalTid, correlationId) IN (
    SELECT globalTid, correlationId FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE eventClass != 67);
CREATE TEMP VIEW cuda_rows AS
SELECT *, ifnull(eventClass, 0) IN (0, 1, 13, 67) AS is_call FROM CUPTI_ACTIVITY_KIND_RUNTIME
WHERE row NOT IN repeated_calls;
-- cudaMalloc_v3020 is cudaMalloc, but cuMemAlloc_v2 stays.
CREATE TEMP TABLE cuda_names (id INTEGER PRIMARY KEY, name);
INSERT INTO cuda_names
SELECT id, CASE WHEN stem GLOB '*_v' AND length(text) >= length(stem) + 4
                THEN substr(stem, 1, length(stem) - 2) ELSE text END
FROM (SELECT *, rtrim(text, '0123456789') AS stem FROM texts
      WHERE id IN (SELECT nameId FROM CUPTI_ACTIVITY_KIND_RUNTIME));
CREATE TEMP TABLE launches (process INTEGER, correlation INTEGER, row, globalTid,
                            PRIMARY KEY (process, correlation)) WITHOUT ROWID;
INSERT OR IGNORE INTO launches
SELECT globalTid >> 24, correlationId, row, globalTid FROM cuda_rows WHERE is_call ORDER BY start;
CREATE TEMP TABLE launched_kernels (row INTEGER PRIMARY KEY, name);
INSERT OR IGNORE INTO launched_kernels
SELECT l.row, text FROM CUPTI_ACTIVITY_KIND_KERNEL
CROSS JOIN launches l ON process = globalPid >> 24 AND correlation = correlationId
CROSS JOIN texts ON id = demangledName;
CREATE TEMP VIEW constructs AS
SELECT 3 * row AS row, start, end, nameId, globalTid, eventKind, DeviceType, lineNo, srcFile, funcName
FROM CUPTI_ACTIVITY_KIND_OPENACC_OTHER
UNION ALL
SELECT 3 * row + 1, start, end, nameId, globalTid, eventKind, DeviceType, lineNo, srcFile, funcName
FROM CUPTI_ACTIVITY_KIND_OPENACC_DATA
UNION ALL
SELECT 3 * row + 2, start, end, nameId, globalTid, eventKind, DeviceType, lineNo, srcFile, funcName
FROM CUPTI_ACTIVITY_KIND_OPENACC_LAUNCH;

-- module calls: Every event, numbered. `row` is its row in the export's table for its source and kind
CREATE TEMP TABLE found (row, globalTid, start, end, source, kind, name, symbol, domain, category,
                         color);
INSERT INTO found
SELECT row, globalTid, start, CASE WHEN eventType IN (34, 65) THEN start ELSE end END, 'nvtx',
       CASE WHEN eventType IN (59, 70) THEN 'push-pop' WHEN eventType IN (60, 71) THEN 'start-end'
            ELSE 'mark' END, label, NULL, domain, category, color
FROM annotations WHERE eventType IN (34, 59, 60, 65, 70, 71) AND is_mpi_call IS NOT 1;
INSERT INTO found (globalTid, start, end, source, kind, name)
SELECT globalTid, start, end, 'mpi', 'call', label FROM annotations WHERE is_mpi_call;
INSERT INTO found (row, globalTid, start, end, source, kind, name)
SELECT row, globalTid, start, end, 'osrt',
       CASE WHEN text GLOB 'pthread_*lock' THEN 'lock'
            WHEN text GLOB '*wait*' OR text GLOB '*sleep' OR text GLOB '*poll*'
              OR text GLOB '*select' OR text GLOB 'pthread_*' OR text GLOB 'sem_*' THEN 'wait'
            ELSE 'io' END, text
FROM OSRT_API LEFT JOIN texts ON id = nameId WHERE ifnull(eventClass, 27) = 27;
INSERT INTO found (globalTid, start, end, source, kind, name)
SELECT globalTid, start, max(end), 'mpi', 'call', (SELECT text FROM texts WHERE id = textId)
FROM (SELECT globalTid, start, end, textId FROM MPI_P2P_EVENTS
      UNION ALL SELECT globalTid, start, end, textId FROM MPI_COLLECTIVES_EVENTS
      UNION ALL SELECT globalTid, start, end, textId FROM MPI_START_WAIT_EVENTS
      UNION ALL SELECT globalTid, start, end, textId FROM MPI_OTHER_EVENTS)
GROUP BY globalTid, start, textId;
INSERT INTO found (row, globalTid, start, end, source, kind, name, domain)
SELECT row, globalTid, start, end, 'cuda',
       CASE WHEN n.name GLOB '*Launch*Kernel*' THEN 'launch'
            WHEN n.name GLOB '*Synchronize*' OR n.name GLOB 'cu*[tm]Query*' THEN 'sync'
            ELSE 'call' END, n.name, CASE WHEN n.name GLOB '*Launch*Kernel*' THEN k.name END
FROM cuda_rows LEFT JOIN cuda_names n ON id = nameId
LEFT JOIN launched_kernels k USING (row) WHERE is_call;
INSERT INTO found (row, globalTid, start, end, source, kind, name)
SELECT row, globalTid, start, end, 'openacc',
       CASE WHEN eventKind < 4 THEN 'device' WHEN eventKind = 4 THEN 'launch'
            WHEN eventKind < 7 THEN 'transfer' WHEN eventKind < 9 THEN 'wait'
            WHEN eventKind = 9 THEN 'compute' ELSE 'data' END, text
FROM constructs LEFT JOIN texts ON id = nameId;
INSERT INTO found (row, globalTid, start, end, source, kind, name, symbol)
SELECT w.row, ifnull(l.globalTid, globalPid | (globalPid >> 24 & 0xffffff)), start, end, 'gpu', kind,
       name, nullif(symbol, name)
FROM (SELECT row, globalPid, correlationId, start, end, 'kernel' AS kind,
             (SELECT text FROM texts WHERE id = demangledName) AS name,
             (SELECT text FROM texts WHERE id = mangledName) AS symbol
      FROM CUPTI_ACTIVITY_KIND_KERNEL
      UNION ALL
      SELECT row, globalPid, correlationId, start, end,
             CASE WHEN copyKind > 10 THEN 'migration' ELSE 'copy' END,
             replace('memcpy ' || lower(replace(label, '-', ' ')), 'memcpy unified', 'migration'),
             NULL
      FROM CUPTI_ACTIVITY_KIND_MEMCPY LEFT JOIN main.ENUM_CUDA_MEMCPY_OPER ON id = copyKind
      UNION ALL
      SELECT row, globalPid, correlationId, start, end, 'memset', 'memset', NULL
      FROM CUPTI_ACTIVITY_KIND_MEMSET
      UNION ALL
      SELECT row, globalPid, correlationId, start, end, 'graph', 'graph', NULL
      FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE) w
LEFT JOIN launches l ON process = globalPid >> 24 AND correlation = correlationId;
CREATE TEMP TABLE calls (event_id INTEGER PRIMARY KEY, row, globalTid, start, end, source, kind,
                         name, symbol, domain, category, color);
INSERT INTO calls
SELECT NULL, row, ifnull(globalTid, 0), start - shift, end - shift, source, kind, ifnull(name, ''),
       symbol, domain, category, color
FROM found, capture ORDER BY source = 'gpu', 3, start, end IS NOT NULL, end DESC;
DROP TABLE found;

-- module owners: A task for each rank, and the processes and threads that have events
CREATE TEMP TABLE lanes (thread_id INTEGER PRIMARY KEY, globalTid INTEGER UNIQUE, start, end);
INSERT INTO lanes SELECT NULL, globalTid, min(start), max(ifnull(end, start)) FROM calls GROUP BY 2;
INSERT OR IGNORE INTO lanes (globalTid)
SELECT endGlobalTid FROM NVTX_EVENTS WHERE endGlobalTid >> 24 = globalTid >> 24;
CREATE TEMP TABLE owners (process_id INTEGER PRIMARY KEY, process INTEGER UNIQUE, rank, is_mpi,
                          start, end);
INSERT INTO owners
SELECT NULL, process, ifnull(r.rank, c.rank), r.rank IS NOT NULL, start, end
FROM (SELECT globalTid >> 24 AS process, min(start) AS start, max(end) AS end FROM lanes GROUP BY 1)
LEFT JOIN (SELECT globalTid >> 24 AS process, min(rank) AS rank FROM world_ranks GROUP BY 1) r
     USING (process), capture c;
-- Without the host's own clock, each file is placed by the wall clock and then by its messages.
INSERT INTO _tasks (step, rank, host, clock_domain, start, end, complete, all_traced)
SELECT 0, o.rank, host, 'nsys ' || host || CASE WHEN clock_ns IS NULL THEN ' ' || place ELSE '' END,
       min(start), max(end), 1, 0
FROM owners o, capture, given GROUP BY o.rank;
INSERT INTO _processes (process_id, task_id, step, rank, pid, program, command, host, start, end,
                        end_reason, world_size)
SELECT process_id, task_id, 0, o.rank, process & 0xffffff,
       substr(path, length(rtrim(path, replace(path, '/', ''))) + 1),
       CASE WHEN command GLOB path || '*' THEN command ELSE path END, t.host, o.start, o.end,
       'unknown',
       CASE WHEN is_mpi THEN (SELECT max(size) FROM MPI_COMMUNICATORS WHERE NOT parentHandle) END
FROM (SELECT *, ifnull((SELECT valid(name) FROM PROCESSES WHERE globalPid = process << 24), '') AS path
      FROM owners) o
CROSS JOIN _tasks t ON t.rank = o.rank, capture;
INSERT INTO _threads (thread_id, process_id, tid, name)
SELECT thread_id, process_id, globalTid & 0xffffff, text
FROM lanes CROSS JOIN owners ON process = globalTid >> 24
LEFT JOIN (SELECT globalTid, min(nameId) AS nameId FROM ThreadNames GROUP BY 1) USING (globalTid)
LEFT JOIN texts ON id = nameId;

-- module events: With their names
INSERT INTO _names (source, kind, name, symbol, domain, category, color)
SELECT DISTINCT source, kind, name, symbol, domain, category, color FROM calls;
CREATE TEMP TABLE labels AS SELECT * FROM _names;
CREATE INDEX temp.labels_by_name ON labels (name, source, kind, domain, category, color, symbol);
INSERT INTO _events (event_id, thread_id, name_id, start, duration, count)
SELECT event_id, thread_id, name_id, c.start, c.end - c.start, 1
FROM calls c CROSS JOIN lanes USING (globalTid)
CROSS JOIN labels n ON (n.name, n.source, n.kind, n.domain, n.category, n.color, n.symbol)
                    IS (c.name, c.source, c.kind, c.domain, c.category, c.color, c.symbol);

-- module details: Of NVTX, the C library and OpenACC
INSERT INTO _nvtx_payload (event_id, type, int_value, real_value)
SELECT * FROM (
    SELECT event_id,
           CASE WHEN uint64Value NOT NULL THEN 1 WHEN int64Value NOT NULL THEN 2
                WHEN doubleValue NOT NULL THEN 3 WHEN uint32Value NOT NULL THEN 4
                WHEN int32Value NOT NULL THEN 5 WHEN floatValue NOT NULL THEN 6 END AS type,
           coalesce(uint64Value, int64Value, uint32Value, int32Value), ifnull(doubleValue, floatValue)
    FROM calls CROSS JOIN NVTX_EVENTS USING (row) WHERE source = 'nvtx')
WHERE type NOT NULL;
INSERT INTO _far_ends (event_id, thread_id, end)
SELECT event_id, thread_id, c.end FROM calls c CROSS JOIN NVTX_EVENTS USING (row)
CROSS JOIN lanes l ON l.globalTid = endGlobalTid WHERE source = 'nvtx' AND kind = 'start-end';
INSERT INTO _nvtx_category (process_id, time, domain, category, name)
SELECT process_id, a.start - shift, domain, category, label
FROM annotations a CROSS JOIN owners ON process = globalTid >> 24, capture WHERE eventType = 33;
INSERT INTO _nvtx_resource (process_id, time, type, identifier, name)
SELECT process_id, a.start - shift, 0x10003, globalTid & 0xffffff, label
FROM annotations a CROSS JOIN owners ON process = globalTid >> 24, capture WHERE eventType = 39;
INSERT INTO _osrt_call (event_id) SELECT event_id FROM calls WHERE source = 'osrt';
CREATE TEMP TABLE construct_events (row INTEGER PRIMARY KEY, event_id);
INSERT INTO construct_events SELECT row, event_id FROM calls WHERE source = 'openacc';
INSERT INTO _openacc (event_id, on_host)
SELECT event_id, DeviceType = 2 FROM constructs CROSS JOIN construct_events USING (row);
INSERT INTO _openacc_source (event_id, file, line, function)
SELECT event_id, text, lineNo, (SELECT text FROM texts WHERE id = funcName)
FROM constructs CROSS JOIN construct_events USING (row) CROSS JOIN texts ON id = srcFile;
INSERT INTO _openacc_bytes (event_id, variable, bytes)
SELECT event_id, (SELECT text FROM texts WHERE id = varName), bytes
FROM CUPTI_ACTIVITY_KIND_OPENACC_DATA d CROSS JOIN construct_events e ON e.row = 3 * d.row + 1;
INSERT INTO _openacc_kernel (event_id, kernel, gangs, workers, vector_length)
SELECT event_id, (SELECT text FROM texts WHERE id = kernelName), numGangs, numWorkers, vectorLength
FROM CUPTI_ACTIVITY_KIND_OPENACC_LAUNCH l CROSS JOIN construct_events e ON e.row = 3 * l.row + 2;

-- module diagnostics: What was left out, and what nsys warned of
-- Classes 10, 11, 31, 32, 68 and 69 only mark where a collection starts and finishes.
INSERT INTO left_out
SELECT printf('CUPTI_ACTIVITY_KIND_RUNTIME rows of eventClass %d (%d)', eventClass, count(*))
FROM cuda_rows WHERE NOT is_call AND eventClass NOT IN (10, 11, 68, 69) GROUP BY eventClass
UNION ALL
SELECT printf('OSRT_API rows of eventClass %d (%d)', eventClass, count(*))
FROM OSRT_API WHERE eventClass NOT IN (27, 31, 32) GROUP BY eventClass
UNION ALL
SELECT printf('NVTX_EVENTS rows of eventType %d (%d)', eventType, count(*))
FROM NVTX_EVENTS WHERE eventType NOT IN (33, 34, 39, 59, 60, 65, 70, 71, 75, 76) GROUP BY eventType
UNION ALL
SELECT * FROM (SELECT 'structured NVTX payloads' FROM NVTX_EVENTS
               WHERE coalesce(jsonText, jsonTextId, binaryData) NOT NULL LIMIT 1);
INSERT INTO _diagnostics (step, rank, severity, code, message)
SELECT 0, rank, 'info', 'imported', 'made from nsys''s export ' || file
       || ifnull(', without its ' || (SELECT valid(group_concat(name, ', ')) FROM left_out), '')
FROM capture, given
UNION ALL
SELECT 0, rank, 'warning', 'nothing-imported',
       file || ' has no NVTX, MPI, CUDA, OpenACC or OS runtime events'
FROM capture, given WHERE NOT EXISTS (SELECT 1 FROM calls)
UNION ALL
SELECT 0, rank, 'warning', 'not-matched',
       file || ' has MPI calls without their arguments, as nsys recorded them up to 2023, so there '
       || 'are no messages or collectives; record with a later nsys, or with `trace`'
FROM capture, given WHERE EXISTS (SELECT 1 FROM annotations WHERE is_mpi_call)
UNION ALL
SELECT DISTINCT 0, rank,
       CASE WHEN text LIKE '%lost%' OR text LIKE '%dropped%' OR text LIKE 'not all%'
            THEN 'warning' ELSE 'info' END, 'nsys-warned', 'nsys said: ' || valid(text)
FROM DIAGNOSTIC_EVENT, capture WHERE severity IN (2, 3);
