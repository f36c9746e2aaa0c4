-- `trace diff`. A name's time is that of the rank which spent most in it, since that rank holds up
-- the others, and since runs of different sizes can then be compared.

-- module times: Of one run. Its own time is what was recorded outside MPI_Init and MPI_Finalize, which vary much
SELECT 'run', '(the whole run)', 'run', 1, sum(ns)
FROM (SELECT max(max(0, wall_ns - edges_ns)) AS ns FROM rank_totals GROUP BY step)
UNION ALL
SELECT source, ifnull(domain || ':', '') || name,
       CASE WHEN role IN ('init', 'finalize') THEN 'edge' ELSE family END, calls, rank_working_ns
FROM totals_by_name WHERE rank_working_ns > 0
UNION ALL
-- A sample counts for its own frame. Of the threads that sleep, only a process's first holds it up.
SELECT 'function', function, 'function', NULL, max(ns)
FROM (SELECT short_name(function, file) AS function, sum(ns) AS ns
      FROM (SELECT stack_id, step, rank, ns FROM rank_stacks
            UNION ALL SELECT stack_id, step, rank, ns FROM blocked_stacks LIMIT -1) s
      CROSS JOIN stack_frames f ON f.stack_id = own_frame(s.stack_id)
      WHERE stack_owner(s.stack_id) NOT IN ('mpi', 'gpu')
      GROUP BY 1, step, rank)
GROUP BY function;

-- module tables: Where both runs' times meet
BEGIN;
CREATE TABLE times (is_after, source, name, family, count, ns);
-- How many iterations the times are of, if they are shown for one; else 1.
CREATE TABLE scale (iterations);
CREATE VIEW changes AS
SELECT *, ifnull(after_ns, 0) - ifnull(before_ns, 0) AS change_ns,
       100.0 * (after_ns - before_ns) / before_ns AS percent
FROM (SELECT source, name, family,
             sum(CASE WHEN NOT is_after THEN ns END) AS before_ns,
             sum(CASE WHEN is_after THEN ns END) AS after_ns,
             sum(CASE WHEN NOT is_after THEN count END) AS before_count,
             sum(CASE WHEN is_after THEN count END) AS after_count
      FROM times GROUP BY source, name)
-- Functions are compared only if both runs have samples, and only those with over 1% of a run.
WHERE family != 'function'
   OR (SELECT count(DISTINCT is_after) FROM times WHERE family = 'function') = 2
      AND max(ifnull(before_ns, 0), ifnull(after_ns, 0)) >
          (SELECT max(ns) / 100 FROM times WHERE family = 'run');

-- module changes: The run, then the largest changes
SELECT before_ns / iterations AS before_ns, after_ns / iterations AS after_ns,
       change_ns / iterations AS change_ns, round(percent, 1) AS change_percent,
       CASE WHEN source = 'run' THEN 1 WHEN iterations = 1 THEN before_count
            ELSE round(before_count / iterations, 2) END AS before_count,
       CASE WHEN source = 'run' THEN 1 WHEN iterations = 1 THEN after_count
            ELSE round(after_count / iterations, 2) END AS after_count, source,
       CASE WHEN iterations > 1 AND source = 'run' THEN '(one iteration)' ELSE name END AS name
FROM changes c, scale ORDER BY source != 'run', abs(c.change_ns) DESC, c.name;

-- module verdict: The largest change that is over the limit, and too large to be noise
SELECT CASE source WHEN 'run' THEN CASE WHEN iterations > 1 THEN 'an iteration' ELSE 'the run' END
                   ELSE name END,
       before_ns / iterations, after_ns / iterations
FROM changes, scale, (SELECT before_ns AS run_ns FROM changes WHERE source = 'run'),
     (SELECT sum(before_ns) AS gpu_ns FROM changes WHERE family = 'device-work')
WHERE percent > ?1 AND family NOT IN ('edge', 'function')
  AND change_ns > CASE WHEN family = 'device-work' THEN gpu_ns / 100
                       WHEN family IN ('run', 'annotation') THEN max(1e7, run_ns / 100)
                       ELSE max(1e7, run_ns * ?1 / 100) END
ORDER BY source = 'run', change_ns DESC LIMIT 1;

-- module flaws: Why a run's times are too low, the worst first. A program may end its helpers with SIGTERM
WITH endings AS (
    SELECT *, world_size NOT NULL OR (task_id, parent_pid) NOT IN (SELECT task_id, pid FROM processes)
              OR parent_pid IS NULL AS is_main
    FROM processes
)
SELECT 1 AS is_cut_short, program || ' died of signal ' || signal FROM endings
WHERE signal != 13 AND signal != 15 OR is_main AND signal NOT NULL
UNION ALL
SELECT 1, program || ' exited with status ' || exit_status FROM endings WHERE is_main AND exit_status
UNION ALL
SELECT 1, 'a task was killed with its recorder, or still runs' FROM tasks WHERE NOT complete
UNION ALL
SELECT 1, message FROM diagnostics
WHERE code IN ('disk-full', 'write-failed', 'max-size', 'recorder-died', 'damaged-log',
               'damaged-file')
UNION ALL
SELECT 0, message FROM diagnostics
WHERE lost > 0 OR severity != 'info' AND code IN (
    'cut-short', 'still-running', 'missing-ranks', 'keep-last', 'duration', 'events-dropped',
    'no-buffer', 'buffer-overwritten', 'unknown-records')
LIMIT 1;
