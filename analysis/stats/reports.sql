-- The reports of `trace stats`. To add one, add a module here (base/sql_module.h) and a line in
-- docs/man/trace-stats.1. A report reads `totals` (totals.h), or any view, whose rows it passes through
-- selected(process_id, start, end). Columns named *_ns and *bytes get units in a table. A name comes
-- last, where its length does no harm.
--
-- The spread across ranks is of the ranks that have the name at all.

-- module ranks default: Time of each rank
WITH used AS (
    SELECT step, rank, sum(events + unfinished) AS events,
           sum(CASE WHEN source = 'mpi' THEN total_ns ELSE 0 END) AS mpi_ns,
           sum(CASE WHEN source = 'cuda' THEN total_ns ELSE 0 END) AS cuda_ns,
           sum(CASE WHEN kind = 'kernel' AND source = 'gpu' THEN total_ns ELSE 0 END) AS kernel_ns
    FROM totals GROUP BY step, rank
),
-- A rank goes by the program that has most of its events, and not by a shell around it.
named AS (
    SELECT step, rank, p.program, host, max(ifnull(t.events, 0))
    FROM selected_processes p
    LEFT JOIN (SELECT process_id, sum(events + unfinished) AS events FROM totals GROUP BY 1) t
         USING (process_id)
    GROUP BY step, rank
)
SELECT step, rank, wall_ns, ifnull(events, 0) AS events, ifnull(mpi_ns, 0) AS mpi_ns,
       round(100.0 * ifnull(mpi_ns, 0) / wall_ns, 1) AS mpi_percent, ifnull(cuda_ns, 0) AS cuda_ns,
       ifnull(kernel_ns, 0) AS kernel_ns, host, program
FROM (SELECT step, rank,
             ifnull(sum(range_ns(process_id, start, end)), max(end) - min(start)) AS wall_ns
      FROM selected_processes GROUP BY 1, 2)
JOIN named USING (step, rank) LEFT JOIN used USING (step, rank)
ORDER BY step, rank;

-- module programs: Time of each program, over its ranks
WITH by_rank AS (
    SELECT step, rank, program, ifnull(sum(mpi_ns), 0) AS mpi_ns,
           ifnull(sum(range_ns(process_id, start, end)), max(end) - min(start)) AS wall_ns,
           ifnull(sum(kernel_ns), 0) AS kernel_ns
    FROM selected_processes LEFT JOIN (
        SELECT process_id, sum(total_ns * (source = 'mpi')) AS mpi_ns,
               sum(total_ns * (source = 'gpu' AND kind = 'kernel')) AS kernel_ns
        FROM totals GROUP BY 1) USING (process_id)
    GROUP BY step, rank, program
)
SELECT step, count(*) AS ranks, max(wall_ns) AS wall_ns, min(mpi_ns) AS mpi_min_ns,
       sum(mpi_ns) / count(*) AS mpi_mean_ns, max(mpi_ns) AS mpi_max_ns,
       round(100.0 * sum(mpi_ns) / sum(wall_ns), 1) AS mpi_percent,
       sum(kernel_ns) / count(*) AS kernel_mean_ns, program
FROM by_rank GROUP BY step, program ORDER BY step, min(rank), program;

-- module calls default: Time in each call
SELECT total_ns, calls, total_ns / calls AS mean_ns, min_ns, max_ns, unfinished, ranks,
       rank_min_ns, rank_mean_ns, rank_max_ns, max_rank, source, name
FROM totals_by_name WHERE source NOT IN ('nvtx', 'gpu') ORDER BY total_ns DESC, name;

-- module ranges default: Time in each NVTX range
SELECT total_ns, calls AS count, total_ns / calls AS mean_ns, min_ns, max_ns, unfinished, ranks,
       rank_min_ns, rank_mean_ns, rank_max_ns, max_rank, domain, name
FROM totals_by_name WHERE source = 'nvtx' AND kind = 'range' ORDER BY total_ns DESC, name;

-- module kernels default: Time in each kernel
SELECT total_ns, calls AS count, total_ns / calls AS mean_ns, min_ns, max_ns, ranks,
       rank_min_ns, rank_mean_ns, rank_max_ns, max_rank, name
FROM totals_by_name WHERE source = 'gpu' AND kind = 'kernel' ORDER BY total_ns DESC, name;

-- module copies default: Time and bytes of the GPUs' copies, by direction and kind of memory
SELECT sum(selected_ns(start, end)) AS total_ns, count(*) AS count, sum(bytes) AS bytes,
       round(1.0 * sum(bytes) / sum(duration), 2) AS gb_per_second,
       count(DISTINCT step << 32 | rank) AS ranks, src_memory, dst_memory, direction
FROM gpu_copies WHERE selected(process_id, start, end, launch_start)
GROUP BY direction, src_memory, dst_memory ORDER BY total_ns DESC, direction;

-- module gpus: How busy each rank kept each of its GPUs, from its first work to its last
WITH work AS (
    SELECT step, rank, process_id, device, kind, start, end,
           max(end) OVER (PARTITION BY process_id, device ORDER BY start, event_id
                          ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS busy_until
    FROM gpu_work WHERE selected(process_id, start, end, launch_start)
), sums AS (
    SELECT step, rank, process_id, device, selected_ns(min(start), max(end)) AS whole_ns,
           sum(range_ns(process_id, ifnull(busy_until, start), start)) AS idle_in_range_ns,
           sum(max(0, selected_ns(max(start, ifnull(busy_until, start)), end))) AS busy_ns,
           sum(selected_ns(start, end) * (kind IN ('kernel', 'graph'))) AS kernel_ns,
           sum(selected_ns(start, end) * (kind IN ('copy', 'memset'))) AS memory_ns
    FROM work GROUP BY process_id, device
)
SELECT step, rank, device, span_ns, busy_ns, round(100.0 * busy_ns / span_ns, 1) AS busy_percent,
       kernel_ns, memory_ns, uuid, name
FROM (SELECT *, ifnull(busy_ns + idle_in_range_ns, whole_ns) AS span_ns FROM sums)
LEFT JOIN _cuda_device USING (process_id, device) ORDER BY step, rank, device;

-- module constructs: Time in each OpenACC construct, by its place in the source
SELECT sum(selected_ns(start, end)) AS total_ns, count(*) AS count, sum(bytes) AS bytes,
       count(DISTINCT step << 32 | rank) AS ranks, name, line, function, file
FROM openacc_events WHERE selected(process_id, start, end)
GROUP BY name, file, line, function ORDER BY total_ns DESC, file, line;

-- module marks: How often each NVTX mark was set
SELECT calls AS count, ranks, domain, name
FROM totals_by_name WHERE source = 'nvtx' AND kind = 'mark' ORDER BY count DESC, name;

-- module messages: Messages from each rank to each other one
SELECT step, src_rank, dst_step, dst_rank, count(*) AS messages, sum(bytes) AS bytes,
       max(bytes) AS max_bytes, sum(send_event IS NULL OR recv_event IS NULL) AS unmatched
FROM selected_messages GROUP BY 1, 2, 3, 4 ORDER BY bytes DESC, 1, 2, 3, 4;

-- module message_sizes: Messages by size, in powers of 4
WITH RECURSIVE bounds(low, high) AS (
    VALUES (0, 0) UNION ALL SELECT high + 1, max(4, 4 * high) FROM bounds WHERE high < 1 << 60
)
SELECT low AS from_bytes, high AS to_bytes, sum(messages) AS messages,
       round(100.0 * sum(messages) / sum(sum(messages)) OVER (), 1) AS percent,
       sum(messages * bytes) AS bytes
FROM (SELECT bytes, count(*) AS messages FROM selected_messages GROUP BY bytes)
LEFT JOIN bounds ON bytes BETWEEN low AND high GROUP BY low ORDER BY low;

-- module collectives: Time and bytes of each collective call on each communicator
WITH by_rank AS (
    SELECT comm_id, operation, rank, count(*) AS calls, sum(send_bytes) AS send_bytes,
           sum(recv_bytes) AS recv_bytes, ifnull(sum(selected_ns(start, end)), 0) AS total_ns
    FROM collectives WHERE selected(process_id, start, end) GROUP BY comm_id, operation, step, rank
)
SELECT sum(total_ns) AS total_ns, sum(calls) AS calls, sum(send_bytes) AS send_bytes,
       sum(recv_bytes) AS recv_bytes, count(*) AS ranks, min(total_ns) AS rank_min_ns,
       sum(total_ns) / count(*) AS rank_mean_ns, max(total_ns) AS rank_max_ns, comm_id,
       name AS comm_name, operation AS name
FROM by_rank LEFT JOIN communicators USING (comm_id)
GROUP BY comm_id, operation ORDER BY total_ns DESC, comm_id, operation;

-- module mpi_files: Time and bytes of MPI-IO on each file
SELECT ifnull(sum(selected_ns(start, end)), 0) AS total_ns, count(*) AS calls, sum(bytes) AS bytes,
       count(DISTINCT step << 32 | rank) AS ranks, operation, path
FROM mpi_io WHERE selected(process_id, start, end)
GROUP BY path, operation ORDER BY total_ns DESC, path;
