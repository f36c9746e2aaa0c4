-- The reports of `trace stats`. To add one, add a module here (export/query/module.h) and a line in
-- docs/stats.md. A report reads `totals` (totals.h), or any view, whose rows it passes through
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
FROM (SELECT step, rank, max(end) - min(start) AS wall_ns FROM selected_processes GROUP BY 1, 2)
JOIN named USING (step, rank) LEFT JOIN used USING (step, rank)
ORDER BY step, rank;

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
