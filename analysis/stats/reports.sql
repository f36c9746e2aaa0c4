-- The reports of `trace stats`. To add one, add a module here (base/sql_module.h) and a line in
-- docs/man/trace-stats.1. A report reads the tables of totals.sql, or any view, whose rows it passes
-- through the functions of selection.h. Columns named *_ns and *bytes get units in a table. Scripts
-- read columns by their place, so a new one comes last. A report that is `summed` reads the totals of
-- --summary for the processes that go by_totals(), and none of their events.

-- module ranks default summed: Recorded time of each rank
SELECT step, rank, wall_ns, events, mpi_ns, round(100.0 * mpi_ns / wall_ns, 1) AS mpi_percent,
       cuda_ns, kernel_ns, host, program
FROM rank_totals ORDER BY step, rank;

-- module programs summed: Recorded time of each program, over its ranks
SELECT step, count(*) AS ranks, max(wall_ns) AS wall_ns, min(mpi_ns) AS mpi_min_ns,
       sum(mpi_ns) / count(*) AS mpi_mean_ns, max(mpi_ns) AS mpi_max_ns,
       round(100.0 * sum(mpi_ns) / sum(wall_ns), 1) AS mpi_percent,
       sum(kernel_ns) / count(*) AS kernel_mean_ns, program
FROM program_totals GROUP BY step, program ORDER BY step, min(rank), program;

-- module iterations: Time for an iteration of each program's main loop, with its spread and drift
SELECT step, ranks, iterations, loop_ns, loop_ns / iterations AS mean_ns, min_ns, median_ns, p95_ns,
       max_ns, deviation_ns,
       round(100.0 * (late_ns - early_ns) / early_ns, 1) AS drift_percent, startup_ns, shutdown_ns,
       first_rank, program
FROM iteration_totals ORDER BY step, first_rank;

-- module calls default summed: Time in each call
SELECT total_ns, calls, mean_ns, min_ns, max_ns, unfinished, ranks, rank_min_ns, rank_mean_ns,
       rank_max_ns, max_rank, source, name, standby_ns
FROM totals_by_name WHERE family NOT IN ('annotation', 'device-work')
ORDER BY total_ns - standby_ns DESC, total_ns DESC, name;

-- module paths: Time in each MPI, CUDA and NCCL call, by the path from which it was made
WITH shown AS (
    SELECT s.stack_id, f.file, f.line,
           coalesce(short_stack(s.stack_id), f.function, '(no path)') AS path
    FROM (SELECT DISTINCT stack_id FROM path_totals) s
    LEFT JOIN stack_frames f ON f.stack_id = ifnull(own_frame(s.stack_id), s.stack_id)
), by_rank AS (
    SELECT source, name, path, file, line, rank, sum(calls) AS calls, sum(total_ns) AS total_ns
    FROM path_totals t JOIN shown s ON s.stack_id IS t.stack_id CROSS JOIN names USING (name_id)
    WHERE family != 'other' OR source IN (
        SELECT source FROM path_totals CROSS JOIN names USING (name_id) WHERE stack_id NOT NULL)
    GROUP BY source, name, path, file, line, step, rank
), ordered AS (
    SELECT *, first_value(rank) OVER (PARTITION BY source, name, path, file, line
                                      ORDER BY total_ns DESC, rank) AS max_rank
    FROM by_rank
)
SELECT sum(total_ns) AS total_ns,
       round(100.0 * sum(total_ns) / sum(sum(total_ns)) OVER (PARTITION BY source), 1)
         AS percent_of_source,
       sum(calls) AS calls, count(*) AS ranks, min(total_ns) AS rank_min_ns,
       sum(total_ns) / count(*) AS rank_mean_ns, max(total_ns) AS rank_max_ns, max_rank, source,
       name, file, line, path
FROM ordered GROUP BY source, name, path, file, line ORDER BY 1 DESC, name, path;

-- module ranges default summed: Time in each range
SELECT total_ns, calls AS count, mean_ns, min_ns, max_ns, unfinished, ranks, rank_min_ns,
       rank_mean_ns, rank_max_ns, max_rank, domain, name
FROM totals_by_name WHERE role IN ('range', 'open-range') ORDER BY total_ns DESC, name;

-- module kernels default summed: Time in each kernel
SELECT total_ns, calls AS count, mean_ns, min_ns, max_ns, ranks, rank_min_ns, rank_mean_ns,
       rank_max_ns, max_rank, name
FROM totals_by_name WHERE role IN ('kernel', 'communication-kernel') ORDER BY total_ns DESC, name;

-- module copies default summed: Time and bytes of the GPUs' copies, by direction and kind of memory
SELECT sum(ns) AS total_ns, sum(calls) AS count, sum(bytes) AS bytes,
       round(1.0 * sum(bytes) / sum(duration), 2) AS gb_per_second,
       count(DISTINCT step << 32 | rank) AS ranks, src_memory, dst_memory, direction
FROM (SELECT step, rank, selected_ns(start, end) AS ns, duration, 1 AS calls, bytes, src_memory,
             dst_memory, direction
      FROM gpu_copies WHERE selected(process_id, start, end, launch_start) AND NOT by_totals(process_id)
      UNION ALL
      SELECT step, rank, total_ns, total_ns, calls, sent_bytes, NULL, NULL,
             substr(name, length('memcpy ') + 1)
      FROM selected_totals WHERE kind = 'copy')
GROUP BY direction, src_memory, dst_memory ORDER BY total_ns DESC, direction;

-- module gpus: How much of its recorded time each process kept each of its GPUs busy
WITH work AS (
    SELECT step, rank, process_id, device, kind, start, end,
           max(end) OVER (PARTITION BY process_id, device ORDER BY start, event_id
                          ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS busy_until
    FROM gpu_work WHERE selected(process_id, start, end, launch_start)
), sums AS (
    SELECT step, rank, process_id, device, recorded_ns(process_id, min(start), max(end)) AS whole_ns,
           sum(range_ns(process_id, ifnull(busy_until, start), start)) AS idle_in_range_ns,
           sum(recorded_ns(process_id, max(start, ifnull(busy_until, start)), end)) AS busy_ns,
           sum(selected_ns(start, end) * (kind IN ('kernel', 'graph'))) AS kernel_ns,
           sum(selected_ns(start, end) * (kind IN ('copy', 'memset'))) AS memory_ns
    FROM work GROUP BY process_id, device
)
SELECT s.step, s.rank, device, ifnull(in_range_ns, whole_ns) AS span_ns, busy_ns,
       round(100.0 * busy_ns / wall_ns, 1) AS busy_percent, kernel_ns, memory_ns, uuid, name, wall_ns
-- Work that a range launched may run after it, so there the base is the span.
FROM (SELECT *, busy_ns + idle_in_range_ns AS in_range_ns,
             ifnull(busy_ns + idle_in_range_ns, recorded_ns(process_id, NULL, NULL)) AS wall_ns
      FROM sums) s
LEFT JOIN gpu_devices USING (process_id, device) ORDER BY 1, 2, 3;

-- module energy default: The energy and activity of each GPU, if all its readings are in the chosen time
SELECT host, smi_index, watched_ns, round(joules) AS joules, round(watts) AS watts,
       round(sm_percent, 1) AS sm_percent, round(tensor_percent, 1) AS tensor_percent,
       round(dram_percent, 1) AS dram_percent, round(throttled_percent, 1) AS throttled_percent
FROM gpu_totals WHERE selected_ns(start, end) = end - start ORDER BY host, smi_index;

-- module constructs: Time in each OpenACC construct, by its place in the source
SELECT sum(selected_ns(start, ifnull(end, unfinished_end(event_id)))) AS total_ns,
       count(*) AS count, sum(bytes) AS bytes, count(DISTINCT step << 32 | rank) AS ranks, name, line, function, file
FROM openacc_events WHERE selected(process_id, start, end)
GROUP BY name, file, line, function ORDER BY total_ns DESC, file, line;

-- module marks summed: How often each mark was set
SELECT calls AS count, ranks, domain, name
FROM totals_by_name WHERE role = 'mark' ORDER BY count DESC, name;

-- module messages summed: Messages from each rank to each other one
SELECT step, src_rank, dst_step, dst_rank, count(*) AS messages, sum(bytes) AS bytes,
       max(bytes) AS max_bytes, sum(send_event IS NULL OR recv_event IS NULL) AS unmatched
FROM selected_messages
WHERE ifnull((step, src_rank) NOT IN (SELECT step, rank FROM processes WHERE by_totals(process_id)), 1)
GROUP BY 1, 2, 3, 4
UNION ALL
SELECT step, rank, peer_step, peer, sum(messages), sum(sent_bytes), max(max_bytes), NULL
FROM selected_totals WHERE messages != 0 GROUP BY 1, 2, 3, 4
ORDER BY bytes DESC, 1, 2, 3, 4;

-- module message_sizes: Messages by size, in powers of 4
WITH RECURSIVE bounds(low, high) AS (
    VALUES (0, 0) UNION ALL SELECT high + 1, max(4, 4 * high) FROM bounds WHERE high < 1 << 60
)
SELECT low AS from_bytes, high AS to_bytes, sum(messages) AS messages,
       round(100.0 * sum(messages) / sum(sum(messages)) OVER (), 1) AS percent,
       sum(messages * bytes) AS bytes
FROM (SELECT bytes, count(*) AS messages FROM selected_messages GROUP BY bytes)
LEFT JOIN bounds ON bytes BETWEEN low AND high GROUP BY low ORDER BY low;

-- module collectives summed: Time and bytes of each collective call on each communicator
WITH by_rank AS (
    SELECT comm_id, operation, rank, count(*) AS calls, sum(send_bytes) AS send_bytes,
           sum(recv_bytes) AS recv_bytes,
           sum(selected_ns(start, ifnull(end, unfinished_end(event_id)))) AS total_ns
    FROM collectives WHERE selected(process_id, start, end) AND NOT by_totals(process_id)
    GROUP BY comm_id, operation, step, rank
    UNION ALL
    SELECT comm_id, name, rank, sum(calls), sum(sent_bytes), sum(received_bytes), sum(total_ns)
    FROM selected_totals
    WHERE comm_id NOT NULL AND role IN ('collective', 'broadcast', 'start-collective', 'start-broadcast')
    GROUP BY comm_id, name, step, rank
)
SELECT sum(total_ns) AS total_ns, sum(calls) AS calls, sum(send_bytes) AS send_bytes,
       sum(recv_bytes) AS recv_bytes, count(*) AS ranks, min(total_ns) AS rank_min_ns,
       sum(total_ns) / count(*) AS rank_mean_ns, max(total_ns) AS rank_max_ns, comm_id,
       name AS comm_name, operation AS name
FROM by_rank LEFT JOIN communicators USING (comm_id)
GROUP BY comm_id, operation ORDER BY total_ns DESC, comm_id, operation;

-- module nccl default: NCCL's time on the GPUs, as waiting and transfer, with the bus bandwidth, by size in powers of 4
WITH RECURSIVE bounds(low, high) AS (
    VALUES (0, 0) UNION ALL SELECT high + 1, max(4, 4 * high) FROM bounds WHERE high < 1 << 60
)
SELECT sum(duration) AS total_ns, sum(wait_ns) AS wait_ns, sum(transfer_ns) AS transfer_ns,
       count(*) AS count, sum(bytes) AS bytes, high AS to_bytes,
       round(1.0 * sum(bus_bytes * (wait_ns NOTNULL)) / sum(transfer_ns), 3) AS bus_gb_per_second,
       sum(wait_ns IS NULL) AS unmatched, comm_size, name
FROM nccl_transfers LEFT JOIN bounds ON bytes BETWEEN low AND high
WHERE selected(process_id, start, end) GROUP BY name, comm_size, high ORDER BY name, comm_size, high;

-- module mpi_files: Time and bytes of MPI-IO on each file
SELECT sum(selected_ns(start, ifnull(end, unfinished_end(event_id)))) AS total_ns,
       count(*) AS calls, sum(bytes) AS bytes, count(DISTINCT step << 32 | rank) AS ranks, operation, path
FROM mpi_io WHERE selected(process_id, start, end)
GROUP BY path, operation ORDER BY total_ns DESC, path;
