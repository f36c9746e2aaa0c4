-- `trace scaling`. Everything is relative to the run with the fewest ranks, the base.

-- module tables: Where the runs' figures meet
BEGIN;
CREATE TABLE runs (
    run INTEGER PRIMARY KEY,
    report,
    ranks,
    runtime_ns, -- these four are sums over the job steps, as in the table `efficiency`
    mean_useful_ns,
    max_useful_ns,
    ideal_ns,
    iterations,
    -- What times are divided by: the iterations if the runs differ in length, and else 1.
    divisor DEFAULT 1,
    time_ns
);
CREATE TABLE times (run, source, name, ns); -- summed over the ranks
CREATE VIEW base AS SELECT * FROM runs ORDER BY ranks, run LIMIT 1;
CREATE VIEW largest AS SELECT * FROM runs ORDER BY ranks DESC, run DESC LIMIT 1;

-- module times: Of one run. A function's time is that outside MPI and CUDA, with the libraries that it calls
SELECT source, ifnull(domain || ':', '') || name, total_ns - standby_ns
FROM totals_by_name WHERE role NOT IN ('init', 'finalize') AND total_ns > standby_ns
UNION ALL
SELECT 'function', short_name(f.function, f.file), sum(s.ns)
FROM (SELECT stack_id, sum(ns) AS ns FROM (
          SELECT stack_id, ns FROM rank_stacks
          UNION ALL
          SELECT stack_id, ns FROM blocked_stacks WHERE process_id IN (SELECT process_id FROM threads)
      ) GROUP BY stack_id) s
CROSS JOIN stack_frames f ON f.stack_id = own_frame(s.stack_id)
WHERE stack_owner(s.stack_id) NOT IN ('mpi', 'gpu', 'tracer')
GROUP BY 2;

-- module runs: Speed-up, and the POP factors
SELECT r.ranks, r.time_ns / r.divisor AS time_ns,
       round(1.0 * b.time_ns / b.divisor / r.time_ns * r.divisor, 2) AS speed_up,
       round(1.0 * b.time_ns / b.divisor / r.time_ns * r.divisor * b.ranks / r.ranks, 3) AS efficiency,
       round(1.0 * r.mean_useful_ns / r.runtime_ns, 3) AS parallel,
       round(1.0 * r.mean_useful_ns / r.max_useful_ns, 3) AS load_balance,
       round(1.0 * r.max_useful_ns / r.runtime_ns, 3) AS communication,
       round(1.0 * r.max_useful_ns / r.ideal_ns, 3) AS serialisation,
       round(1.0 * r.ideal_ns / r.runtime_ns, 3) AS transfer,
       round((1.0 * b.mean_useful_ns / b.runtime_ns * b.time_ns / b.divisor * b.ranks)
             / (1.0 * r.mean_useful_ns / r.runtime_ns * r.time_ns / r.divisor * r.ranks), 3)
           AS computation,
       nullif(r.iterations, 0) AS iterations, r.report AS run
FROM runs r, base b ORDER BY r.ranks, r.run;

-- module limits: What stops scaling, as time on the mean rank of the smallest and the largest run
WITH means AS (
    SELECT source, name,
           total(CASE t.run WHEN b.run THEN ns END) / b.ranks / b.divisor AS base_ns,
           total(CASE t.run WHEN l.run THEN ns END) / l.ranks / l.divisor AS largest_ns,
           1.0 * b.ranks / l.ranks AS share, 1.0 * l.time_ns / l.divisor AS whole_ns
    FROM times t, base b, largest l GROUP BY source, name
), losses AS (
    SELECT *, largest_ns - base_ns * share AS lost_ns FROM means
)
SELECT CAST(lost_ns AS INTEGER) AS lost_ns, round(100 * lost_ns / whole_ns, 1) AS lost_percent,
       CAST(base_ns AS INTEGER) AS base_ns, CAST(largest_ns AS INTEGER) AS largest_ns,
       round(base_ns / largest_ns, 2) AS speed_up, source, name
FROM losses WHERE lost_ns >= whole_ns / 100 AND lost_ns >= largest_ns / 5
ORDER BY lost_ns DESC, name;
