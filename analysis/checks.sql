-- Findings that SQL alone can make. A module's name, with - for _, is their kind. A row has:
--
--     step, ranks, cause_ranks    the ranks as lists from group_concat()
--     cost_ns                     it must pass the threshold; NULL if unknown, and always told
--     start, end, event_id        the place on the timeline
--     text, advice, query
--     phase                       if it has this column: phase_of(step, rank, time), which is NULL outside
--                                 the time that the user chose
--
-- The flag `fault` puts a finding before all mere costs. The functions *_words() word a number or a
-- list. A first table of at most one row spares a scan that could find nothing; run_has_role(ROLE) says
-- whether any name has that role. The module `limits`
-- gives sentences, and no findings.

-- module crash fault fatal: A traced program died of a signal that it brought on itself
SELECT step, group_concat(rank), group_concat(rank), NULL, min(end), min(end), NULL,
       rank_words(group_concat(rank)) || ' (' || program || ') died of ' || word || ' at '
           || duration_words(min(end)) || '.',
       'Look near where it was last seen; `trace status` lists the calls and ranges that were open.',
       'SELECT step, rank, pid, program, signal, end FROM processes WHERE signal = ' || signal
FROM processes
JOIN (SELECT column1 AS signal, column2 AS word FROM (
      VALUES (4, 'SIGILL'), (6, 'SIGABRT'), (7, 'SIGBUS'), (8, 'SIGFPE'), (11, 'SIGSEGV')))
     USING (signal)
GROUP BY step, program, signal;

-- module abort fault: Ranks called MPI_Abort, or exited with an error before MPI_Finalize
WITH farewells AS (
    SELECT t.process_id, n.role, e.event_id, e.start
    FROM (SELECT 1 FROM processes WHERE world_size IS NOT NULL AND exit_status != 0 UNION ALL
          SELECT 1 WHERE run_has_role('abort') LIMIT 1)
    CROSS JOIN raw_events e
    CROSS JOIN names n ON n.name_id = e.name_id
    CROSS JOIN threads t ON t.thread_id = e.thread_id
    WHERE e.name_id IN (SELECT name_id FROM names WHERE role IN ('abort', 'finalize'))
), quitters AS (
    SELECT p.step, p.rank, p.program, a.event_id, ifnull(a.start, p.end) AS time,
           ifnull((SELECT code FROM mpi_errors WHERE event_id = a.event_id), p.exit_status) AS status
    FROM processes p
    LEFT JOIN farewells a ON a.process_id = p.process_id AND a.role = 'abort'
    WHERE a.event_id IS NOT NULL
       OR (p.world_size IS NOT NULL AND p.end_reason = 'exit' AND p.exit_status != 0
           AND p.process_id NOT IN (SELECT process_id FROM farewells UNION ALL
                                    SELECT process_id FROM totals WHERE role = 'finalize'))
)
SELECT step, group_concat(rank), group_concat(rank), NULL, min(time), time, event_id,
       rank_words(group_concat(rank)) || ' (' || program || ') '
           || CASE WHEN event_id IS NULL THEN 'exited before MPI_Finalize' ELSE 'called MPI_Abort' END
           || ifnull(' with status ' || status, '') || ', at ' || duration_words(time) || '.'
           || ifnull((SELECT ' The call is at ' || file || ':' || line || '.'
                      FROM (SELECT event_id, file, line FROM call_paths UNION ALL
                            SELECT event_id, file, line FROM call_sites)
                      WHERE event_id = q.event_id AND file NOTNULL), ''),
       'Its output should say why; `trace status` lists the calls and ranges that were open.',
       'SELECT step, rank, pid, program, exit_status, signal, end FROM processes ORDER BY end'
FROM quitters q GROUP BY step, program, status, event_id IS NULL ORDER BY 5 LIMIT 10;

-- module mpi_error fault: MPI calls failed
SELECT step, group_concat(DISTINCT rank), group_concat(DISTINCT rank), NULL, min(start), end, event_id,
       name || ' failed ' || times_words(count(*)) || ' on ' || rank_words(group_concat(DISTINCT rank))
           || ': ' || ifnull(message, 'error ' || code) || '.',
       'Check its arguments; the view call_paths says where it was called.',
       'SELECT * FROM mpi_errors ORDER BY start'
FROM mpi_errors f WHERE (SELECT role FROM events WHERE event_id = f.event_id) != 'abort'
GROUP BY step, name, message; -- MPICH gives each failure a code of its own

-- module gpu_error fault: CUDA calls failed
WITH errors AS (
    SELECT *, min(start) AS first, count(*) AS calls, group_concat(DISTINCT rank) AS ranks
    FROM cuda_errors WHERE error NOT LIKE '%not_ready%' AND error NOT LIKE '%NotReady%'
    GROUP BY step, error
), suspects AS (
    SELECT step, error, group_concat(kernel, '; ') AS kernels, min(is_culprit) AS is_sure
    FROM (SELECT step, error, kernel, max(is_culprit) AS is_culprit FROM cuda_fault_candidates
          GROUP BY 1, 2, 3)
    GROUP BY step, error
)
SELECT step, ranks, ranks, NULL, first, end, event_id,
       error || ' came ' || times_words(calls) || ' on ' || rank_words(ranks) || ', first from '
           || name || ifnull(' of ' || kernel, '') || ifnull(' at ' || site, '') || '.'
           || ifnull(' It asked for ' || asked || ' ' || resource || ', and ' || allowed
                     || ' are allowed.', '')
           || ifnull(' The kernel that faulted is ' || CASE WHEN is_sure THEN '' ELSE 'among ' END
                     || kernels || '.', ''),
       CASE WHEN NOT is_sure THEN 'Trace again with --cuda-find-culprit to name the kernel.'
            ELSE 'Mend the first error; later ones often follow from it.' END,
       'SELECT rank, start, name, error, kernel, site FROM cuda_errors ORDER BY start'
FROM errors LEFT JOIN suspects USING (step, error);

-- module gpu_hang fault: A call waited for the GPU for most of the run, and never returned
SELECT p.step, group_concat(p.rank), group_concat(p.rank), sum(k.end - e.start), min(e.start), k.end,
       e.event_id,
       rank_words(group_concat(p.rank)) || ' never came back from ' || n.name || ', in '
           || duration_words(k.end - e.start) || '.',
       'A kernel did not end; the last launches name it.',
       'SELECT rank, start, kernel FROM cuda_launches ORDER BY start DESC LIMIT 20'
FROM (SELECT 1 FROM processes WHERE end_reason IN ('kill', 'cut-short', 'capture-stopped')
      AND (run_has_role('device-wait') OR run_has_role('launch') OR run_has_role('device-call'))
      LIMIT 1)
CROSS JOIN raw_events e
CROSS JOIN names n ON n.name_id = e.name_id AND n.family = 'device-call'
CROSS JOIN threads t ON t.thread_id = e.thread_id
CROSS JOIN processes p ON p.process_id = t.process_id
CROSS JOIN tasks k ON k.task_id = p.task_id
WHERE e.duration IS NULL AND p.end_reason IN ('kill', 'cut-short', 'capture-stopped')
  AND (p.step, p.rank) NOT IN (SELECT step, rank FROM diagnostics
                               WHERE code IN ('max-size', 'disk-full', 'write-failed',
                                              'recorder-died'))
  AND k.end - e.start > max(1e9, e.start - p.start)
GROUP BY p.step, n.name;

-- module gpu_leak: A megabyte or more of GPU memory was never released
WITH last_works AS (
    SELECT process_id, max(start) AS last_work
    FROM (SELECT 1 FROM gpu_allocations WHERE leaked LIMIT 1 OFFSET 99) CROSS JOIN gpu_work GROUP BY 1
), leaks AS (
    SELECT step, group_concat(DISTINCT rank) AS ranks, sum(bytes) AS total, count(*) AS blocks,
           max(bytes), start, allocate_event, site, sum(start > late) AS late_blocks
    FROM (SELECT *, (min(start) OVER (PARTITION BY process_id, site) + 3 * last_work) / 4 AS late
          FROM gpu_allocations LEFT JOIN last_works USING (process_id) WHERE leaked)
    GROUP BY step, site
)
SELECT step, ranks, ranks, NULL, start, start, allocate_event,
       rank_words(ranks) || ' never released ' || bytes_words(total) || ' of GPU memory, allocated '
           || times_words(blocks) || ifnull(' at ' || site, '') || '.',
       'Free it when it is no longer needed.',
       'SELECT rank, site, count(*) AS blocks, sum(bytes) AS bytes FROM gpu_allocations '
           || 'WHERE leaked GROUP BY 1, 2 ORDER BY 4 DESC'
-- Libraries, which are known by a site without a line of source, keep pools until the end. A pool
-- stops growing, but a leak still takes a tenth of its blocks in the last quarter of the GPU's work.
FROM leaks WHERE total >= 1000000
             AND (ifnull(site, '') NOT GLOB '* in *.so*' OR blocks >= 100 AND 10 * late_blocks >= blocks)
ORDER BY total DESC LIMIT 3;

-- module gpu_pageable_copy: Copies from or to memory that is not pinned
SELECT step, group_concat(DISTINCT rank), group_concat(DISTINCT rank), sum(duration), start,
       start + max(duration), event_id,
       rank_words(group_concat(DISTINCT rank)) || ' copied ' || bytes_words(sum(bytes))
           || ' between the GPU and pageable memory, in ' || duration_words(sum(duration)) || ' ('
           || bytes_words(1e9 * sum(bytes) / sum(duration)) || '/s). Such copies go through a '
           || 'staging buffer and hold up the host.',
       'Allocate those buffers with cudaMallocHost, or pin them with cudaHostRegister.',
       'SELECT rank, direction, range_name, count(*) AS copies, sum(bytes) AS bytes, '
           || 'sum(duration) AS total_ns FROM gpu_copies '
           || 'WHERE ''pageable'' IN (src_memory, dst_memory) GROUP BY 1, 2, 3 ORDER BY 6 DESC',
       phase_of(step, rank, start) AS phase
FROM gpu_copies WHERE 'pageable' IN (src_memory, dst_memory) AND phase NOTNULL GROUP BY step, phase;

-- module gpu_sync_copy: Copies of pinned memory that the host waits for
SELECT c.step, group_concat(DISTINCT c.rank), group_concat(DISTINCT c.rank), sum(c.duration), c.start,
       c.start + max(c.duration), c.event_id,
       rank_words(group_concat(DISTINCT c.rank)) || ' waited ' || duration_words(sum(c.duration))
           || ' for ' || count(*) || ' synchronous copies, during which it could launch nothing.',
       'Use cudaMemcpyAsync in a stream of its own, so that kernels run meanwhile.',
       'SELECT c.rank, l.name, count(*) AS copies, sum(c.duration) AS total_ns FROM gpu_copies c '
           || 'JOIN events l ON l.event_id = c.launch_event GROUP BY 1, 2 ORDER BY 4 DESC',
       phase_of(c.step, c.rank, c.start) AS phase
FROM gpu_copies c WHERE 'pinned' IN (src_memory, dst_memory) AND is_blocking AND phase NOTNULL
GROUP BY c.step, phase;

-- module gpu_shared: Ranks take turns on a GPU
WITH devices AS (
    SELECT process_id, step, rank, host, device, gpu FROM gpu_devices
), crowded_hosts AS (
    SELECT host FROM devices GROUP BY step, gpu HAVING count(DISTINCT rank) > 1
), used AS (
    -- NCCL's kernels mostly wait for other ranks, as they would on a GPU of their own.
    SELECT d.step, d.host, d.gpu, d.rank, min(w.start) AS start, max(w.end) AS end,
           sum(w.duration * (w.name NOT IN (SELECT name FROM names
                                            WHERE role = 'communication-kernel'))) AS busy_ns
    FROM (SELECT 1 FROM crowded_hosts LIMIT 1) CROSS JOIN kernels w
    JOIN devices d USING (process_id, device)
    WHERE phase_of(d.step, d.rank, w.start) NOTNULL
      AND w.name NOT IN (SELECT name FROM names WHERE role = 'communication-kernel')
    GROUP BY d.step, d.gpu, d.rank
), shared AS (
    SELECT step, host, group_concat(rank) AS ranks, sum(busy_ns) - max(busy_ns) AS cost_ns,
           min(start) AS start, max(end) AS end,
           (SELECT count(DISTINCT gpu) FROM devices d
            WHERE d.host = u.host AND gpu NOT IN (SELECT gpu FROM used)) AS unused
    FROM used u GROUP BY step, gpu HAVING count(*) > 1
)
SELECT step, ranks, ranks, cost_ns, start, end, NULL,
       rank_words(ranks) || ' took turns on one GPU of ' || host
           || CASE WHEN unused THEN ', while ' || unused || ' of its GPUs ran no kernel.'
                  ELSE '. Each also waits for the others'' kernels, so no one of them is to blame.' END,
       CASE WHEN unused THEN 'Choose the device by the local rank, or launch with srun --gpus-per-task=1.'
           ELSE 'Give each rank a GPU of its own, or let their kernels run together with NVIDIA''s MPS.' END,
       'SELECT rank, device_uuid, count(*) AS kernels, sum(duration) AS total_ns FROM kernels '
           || 'GROUP BY 1, 2'
FROM shared;

-- module gpu_throttled: A GPU's clock was held down while it ran the job's kernels
WITH users AS (
    SELECT step, rank, device_uuid AS uuid, min(start) AS first, max(end) AS last
    FROM (SELECT 1 FROM gpu_counters WHERE lost_clock_percent LIMIT 1) CROSS JOIN kernels
    GROUP BY 1, 2, 3
), held AS (
    SELECT u.step, u.ranks, c.*, c.duration * c.busy_percent * c.lost_clock_percent / 1e4 AS lost_ns
    FROM (SELECT step, uuid, group_concat(rank) AS ranks, min(rank) AS rank, min(first) AS first,
                 max(last) AS last FROM users GROUP BY 1, 2) u
    JOIN gpu_counters c ON c.uuid = u.uuid AND c.end BETWEEN first AND last
    WHERE c.lost_clock_percent AND phase_of(u.step, u.rank, c.end) NOTNULL
), sums AS (
    SELECT step, throttle, group_concat(DISTINCT ranks) AS ranks, count(DISTINCT uuid) AS gpus,
           CAST(sum(lost_ns) AS INTEGER) AS cost_ns, sum(duration) AS held_ns, max(lost_ns), start, end,
           host, smi_index, sum(sm_mhz * duration) / sum(duration) AS mhz, max_sm_mhz
    FROM held GROUP BY step, throttle
)
SELECT step, ranks, ranks, cost_ns, start, end, NULL,
       CASE WHEN gpus = 1 THEN 'GPU ' || smi_index || ' of ' || host ELSE gpus || ' GPUs' END || ', used by '
           || rank_words(ranks) || CASE WHEN gpus = 1 THEN ', was' ELSE ', were' END
           || ' throttled (' || throttle || ') for ' || duration_words(held_ns)
           || CASE WHEN gpus = 1 THEN '' ELSE ' in all' END
           || '. The clock then was ' || mhz || ' MHz, of at most ' || max_sm_mhz
           || '. Kernels that are bound by arithmetic lost up to ' || duration_words(cost_ns) || '.',
       CASE throttle
       WHEN 'power cap' THEN 'Dense arithmetic often reaches the power limit, and then only less of it '
           || 'helps. `nvidia-smi -q -d POWER` shows whether the limit is below its default.'
       WHEN 'clock setting' THEN 'Ask for a higher clock, as with srun --gpu-freq=high.'
       ELSE 'Tell the administrators of that host, and leave it out until its cooling and power are '
           || 'checked.' END,
       'SELECT host, smi_index, throttle, sum(duration) AS total_ns, min(sm_mhz) AS least_mhz, '
           || 'max(celsius) AS most_celsius FROM gpu_counters GROUP BY 1, 2, 3 ORDER BY 4 DESC'
FROM sums;

-- module gpu_slow: A GPU takes longer than its peers for the same kernels
-- Peers are of one model, and run one program for one rank each. One slow kernel may only have more
-- data, so most of several kernels must be slow, or the clock must be lower too.
WITH own AS (
    SELECT d.process_id, d.device, d.step, d.rank, d.host, d.smi_index, d.gpu, d.name AS model, p.program
    FROM gpu_devices d JOIN processes p USING (process_id)
), means AS (
    SELECT process_id, device, symbol, grid_x * grid_y * grid_z AS blocks,
           block_x * block_y * block_z AS threads, count(*) AS runs, avg(duration) AS mean_ns,
           max(duration), start, end, event_id
    FROM (SELECT 1 FROM own GROUP BY step, model, program
          HAVING count(DISTINCT gpu) > 1 AND count(DISTINCT rank) > 1 LIMIT 1)
    CROSS JOIN kernels
    WHERE name NOT IN (SELECT name FROM names WHERE role = 'communication-kernel')
      AND phase_of(step, rank, start) NOTNULL
    GROUP BY 1, 2, 3, 4, 5
), placed AS (
    SELECT * FROM means JOIN own USING (process_id, device)
), compared AS (
    SELECT *, count(*) OVER peers AS copies, row_number() OVER peers AS place
    FROM placed
    WHERE (step, gpu) IN (SELECT step, gpu FROM placed GROUP BY 1, 2 HAVING count(DISTINCT process_id) = 1)
    WINDOW peers AS (PARTITION BY step, model, program, symbol, blocks, threads ORDER BY mean_ns
                     ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
), usual AS (
    SELECT *, sum(mean_ns * (place = (copies + 1) / 2))
                  OVER (PARTITION BY step, model, program, symbol, blocks, threads) AS usual_ns
    FROM compared WHERE copies > 1
), clocks AS (
    SELECT process_id, device, avg(sm_mhz) AS mhz FROM gpu_metrics WHERE busy_percent > 0 GROUP BY 1, 2
), gpus AS (
    SELECT step, rank, host, smi_index, model, mhz, sum(runs * (mean_ns - usual_ns)) AS cost_ns,
           sum(runs * usual_ns) AS usual_ns, count(DISTINCT symbol) AS kernels,
           count(DISTINCT CASE WHEN mean_ns > 1.1 * usual_ns THEN symbol END) AS slow_kernels,
           max(runs * (mean_ns - usual_ns)), start, end, event_id
    FROM usual LEFT JOIN clocks USING (process_id, device) GROUP BY process_id, device
)
SELECT step, rank, rank, CAST(cost_ns AS INTEGER), start, end, event_id,
       ifnull('GPU ' || smi_index, 'A GPU') || ' of ' || host || ', used by ' || rank_words(rank)
           || ', took ' || CAST(round(100 * cost_ns / usual_ns) AS INTEGER)
           || '% longer than its peers for the same kernels with the same launch sizes: '
           || slow_kernels || ' of ' || kernels || ' were slower.'
           || ifnull(' Its clock was ' || CAST(mhz AS INTEGER) || ' MHz, and theirs up to '
                     || CAST(top_mhz AS INTEGER) || '.', ''),
       'Run that rank on another GPU. If it stays slow, it has more data; if not, the GPU is faulty, '
           || 'throttled or in use by another job, which --gpu-metrics-devices can show.',
       'SELECT name, rank, count(*) AS kernels, avg(duration) AS mean_ns FROM kernels '
           || 'GROUP BY 1, 2 ORDER BY 1, 4 DESC'
FROM (SELECT *, max(mhz) OVER (PARTITION BY step, model) AS top_mhz FROM gpus)
WHERE cost_ns > 0.1 * usual_ns
  AND (slow_kernels > 1 AND 2 * slow_kernels > kernels OR top_mhz > 1.1 * mhz);

-- module tracer_stall: Threads waited for the recorder
SELECT step, group_concat(DISTINCT rank), NULL, sum(end - start), start, start + max(end - start), NULL,
       'Tracing itself held up ' || rank_words(group_concat(DISTINCT rank)) || ' for '
           || duration_words(sum(end - start)) || ', as the recorder fell behind. No rank is blamed '
           || 'for that time.',
       'Raise --buffer-size, leave a core free for the recorder, or trace fewer sources.',
       'SELECT rank, count(*) AS stalls, sum(end - start) AS total_ns FROM stalls GROUP BY 1'
FROM stalls WHERE phase_of(step, rank, start) NOTNULL GROUP BY step;

-- module untraced_peer: Time in calls that depend on ranks which were not traced
WITH unseen AS (
    SELECT * FROM communicator_members
    WHERE (step, rank) NOT IN (SELECT step, rank FROM processes WHERE world_size IS NOT NULL)
), calls AS (
    SELECT m.recv_event AS event_id, m.src_rank AS peer FROM (SELECT 1 FROM unseen LIMIT 1)
    CROSS JOIN messages m WHERE m.send_event IS NULL AND m.src_rank IN (SELECT rank FROM unseen)
    UNION
    SELECT c.event_id, NULL FROM (SELECT 1 FROM unseen LIMIT 1)
    CROSS JOIN collectives c WHERE c.comm_id IN (SELECT comm_id FROM unseen)
), peers AS (
    SELECT group_concat(rank) AS list FROM (
        SELECT peer AS rank FROM calls WHERE peer IS NOT NULL
        UNION SELECT rank FROM unseen WHERE EXISTS (SELECT 1 FROM calls WHERE peer IS NULL))
)
SELECT step, group_concat(DISTINCT rank), list, sum(duration), start, start + max(duration), event_id,
       rank_words(group_concat(DISTINCT rank)) || ' spent ' || duration_words(sum(duration))
           || ' in receives and collectives with untraced ' || rank_words(list)
           || '. The report cannot tell how much of that was waiting.',
       'Trace those ranks too.',
       'SELECT rank, name, count(*) AS calls, sum(duration) AS total_ns FROM events '
           || 'WHERE source = ''mpi'' GROUP BY 1, 2 ORDER BY 4 DESC'
FROM (SELECT DISTINCT event_id FROM calls) CROSS JOIN events USING (event_id) CROSS JOIN peers
WHERE duration NOTNULL AND phase_of(step, rank, start) NOTNULL GROUP BY step;

-- module limits: What the analysis could not see
SELECT min(message) || CASE WHEN count(*) > 1 THEN ' (and ' || (count(*) - 1) || ' more like it)'
                            ELSE '' END
FROM diagnostics
WHERE (severity != 'info' OR code IN ('missing-ranks', 'one-sided-messages', 'imported',
                                      'duration', 'keep-last', 'paused'))
  AND code NOT GLOB 'empty-*'
GROUP BY code
UNION ALL
SELECT 'no communication between the ranks was recorded, so waits between them cannot be seen'
FROM (SELECT 1 FROM processes GROUP BY step HAVING min(rank) != max(rank) LIMIT 1)
WHERE NOT EXISTS (SELECT 1 FROM names WHERE family = 'communication' OR role = 'device-transfer')
UNION ALL
SELECT 'NCCL''s kernels ran for ' || duration_words(sum(duration)) || ' without all their partners '
       || 'on record, so their waits in that time cannot be seen'
FROM (SELECT 1 FROM processes WHERE run_has_role('communication-kernel') GROUP BY step
      HAVING min(rank) != max(rank) LIMIT 1)
CROSS JOIN kernels
WHERE name IN (SELECT name FROM names WHERE role = 'communication-kernel')
  AND (operation_event IS NULL OR event_id IN (SELECT event_id FROM nccl_transfers WHERE wait_ns IS NULL))
GROUP BY 'all' HAVING sum(duration) >= 20000000
UNION ALL
SELECT 'the clocks of ' || count(*) || ' hosts have no error bound; 10 ms is assumed'
FROM clocks WHERE error_ns IS NULL GROUP BY 'all' HAVING (SELECT count(*) FROM clocks) > 1;
