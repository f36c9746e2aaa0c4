-- module stacks: the ranks by their last known stacks, the odd ones first
-- Ranks are alike if the program's own frames are, lines included, and if they are in the same
-- call. A stack is stale if the sampler would have had a newer one by now.
WITH known AS (
  SELECT process_id, tid, time, stack_id, activity FROM last_stacks WHERE tid = pid LIMIT -1
), seen AS (
  SELECT p.step, p.rank, p.program, p.state,
         ifnull(own_frame(k.stack_id), k.stack_id) AS stack_id,
         called_function(k.stack_id, k.activity = 'blocked') AS call,
         k.activity = 'call' OR stack_owner(k.stack_id) = 'mpi' AS may_wait,
         max(ifnull(p.end, p.now) - k.time, 0) AS age_ns
  FROM process_states p
  LEFT JOIN known k ON k.process_id = p.process_id AND p.exit_status IS NOT 0
  WHERE is_main_process(p.process_id)
    AND (p.rank IS NOT NULL OR NOT EXISTS (SELECT 1 FROM processes WHERE rank IS NOT NULL))
), alike AS (
  SELECT step, rank_list(rank) AS ranks, count(*) AS count, program, state, call, stack_id,
         max(age_ns) AS age_ns, age_ns > 2e9 AS is_stale, min(may_wait) AS may_wait,
         min(rank) AS first_rank
  FROM seen GROUP BY step, program, state, stack_id, call, age_ns > 2e9
)
SELECT a.step, a.ranks, a.count, a.program, a.state, a.call,
       short_name(k.function, k.file) AS function, k.file, k.line,
       short_stack(a.stack_id) AS stack, a.age_ns, a.is_stale, a.stack_id
FROM alike a LEFT JOIN stack_frames k ON k.stack_id = a.stack_id
ORDER BY a.step DESC, a.count, ifnull(a.may_wait, 2), a.first_rank;

-- module reasons: why stacks may be missing
SELECT message FROM diagnostics
WHERE code IN ('no-perf', 'no-stacks', 'no-python-frames', 'no-sampler', 'sampler-died')
GROUP BY code ORDER BY code;
