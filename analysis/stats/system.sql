-- The reports of `trace stats` on samples, files, locks and cores. reports.sql has the rules.

-- module functions default stacks: CPU time in each function, by itself and with what it calls; MPI's own come last
WITH RECURSIVE of_ranks AS (
    SELECT stack_id, step, rank, stack_owner(stack_id) = 'mpi' AS is_mpi, samples, ns AS cpu_ns
    FROM rank_stacks LIMIT -1
), up(leaf_id, stack_id) AS (
    SELECT DISTINCT stack_id, stack_id FROM of_ranks
    UNION ALL
    SELECT leaf_id, caller_id FROM up JOIN stack_frames USING (stack_id) WHERE caller_id NOT NULL
), named AS (
    SELECT stack_id, short_name(function, file) AS function, stack_owner(stack_id) AS owner
    FROM (SELECT DISTINCT stack_id FROM up) CROSS JOIN stack_frames USING (stack_id) LIMIT -1
), held AS (
    -- A recursive function counts once in a stack.
    SELECT leaf_id, function, owner = 'mpi' AS is_mpis, max(owner) AS owner,
           max(stack_id = leaf_id) AS is_leaf
    FROM up JOIN named USING (stack_id) GROUP BY leaf_id, function, is_mpis
), by_rank AS (
    SELECT function, is_mpis, max(owner) AS owner, rank, sum(cpu_ns) AS total_ns,
           sum(cpu_ns * is_leaf) AS self_ns, sum(samples * is_leaf) AS samples,
           sum(cpu_ns * is_mpi) AS mpi_ns, sum(cpu_ns * (is_mpis OR NOT is_mpi)) AS spread_ns
    FROM held JOIN of_ranks r ON r.stack_id = leaf_id GROUP BY function, is_mpis, step, rank
), sums AS (
    SELECT function, is_mpis, max(owner) AS owner, sum(total_ns) AS total_ns,
           sum(self_ns) AS self_ns, sum(samples) AS samples, sum(mpi_ns) AS mpi_ns,
           count(*) AS ranks, min(spread_ns) AS rank_min_ns, sum(spread_ns) / count(*) AS rank_mean_ns,
           max(spread_ns) AS rank_max_ns, max_rank
    FROM (SELECT *, first_value(rank) OVER (PARTITION BY function, is_mpis
                                            ORDER BY spread_ns DESC, rank) AS max_rank
          FROM by_rank)
    GROUP BY function, is_mpis
)
SELECT self_ns, round(100.0 * self_ns / sum(self_ns) OVER (), 1) AS self_percent, total_ns,
       round(100.0 * total_ns / sum(self_ns) OVER (), 1) AS total_percent, samples, function,
       owner, mpi_ns, ranks, rank_min_ns, rank_mean_ns, rank_max_ns, max_rank
FROM sums ORDER BY is_mpis, self_ns DESC, total_ns DESC, function;

-- module callers stacks: Each function's own CPU time, by who called it
SELECT sum(cpu_ns) AS self_ns,
       round(100.0 * sum(cpu_ns) / sum(sum(cpu_ns)) OVER (PARTITION BY f.function), 1)
         AS percent_of_function,
       sum(samples) AS samples, f.function,
       (SELECT function FROM stack_frames WHERE stack_id = f.caller_id) AS caller
FROM sampled_stacks s
CROSS JOIN stack_frames f ON f.stack_id = s.stack_id
GROUP BY f.function, caller
ORDER BY sum(sum(cpu_ns)) OVER (PARTITION BY f.function) DESC, f.function, self_ns DESC;

-- module folded plain stacks: Stacks and their samples, for flame-graph tools
SELECT stack, sum(samples) AS samples
FROM sampled_stacks CROSS JOIN stacks USING (stack_id) GROUP BY stack ORDER BY stack;

-- module files default: Time and bytes of each file, pipe and socket
WITH calls AS (
    SELECT *, ifnull(end, unfinished_end(event_id)) AS last
    FROM file_calls WHERE selected(process_id, start, end)
)
SELECT sum(ifnull(short_ns, selected_ns(start, last))) AS total_ns, sum(calls) AS calls,
       max(CASE WHEN event_id THEN last - start END) AS max_ns,
       ifnull(sum(bytes * is_read), 0) AS read_bytes,
       ifnull(sum(bytes * NOT is_read), 0) AS written_bytes, sum(errors) AS errors,
       count(DISTINCT step || ' ' || rank) AS ranks, path
FROM calls GROUP BY path ORDER BY 1 DESC, path;

-- module locks default: Waits for each lock, with where the longest was
WITH waits AS (
    SELECT *, ifnull(end, unfinished_end(event_id)) AS last
    FROM lock_waits WHERE selected(process_id, start, end)
)
SELECT total_ns, waits, max_ns, unfinished, threads, step, rank, pid,
       CASE WHEN address NOT NULL THEN printf('%#x', address) END AS address, name,
       (SELECT stack FROM stacks WHERE stack_id = longest_id) AS stack
FROM (SELECT sum(selected_ns(start, last)) AS total_ns, count(*) AS waits,
             max(last - start) AS max_ns, stack_id AS longest_id, sum(end IS NULL) AS unfinished,
             count(DISTINCT tid) AS threads, step, rank, pid, address, name
      FROM waits GROUP BY process_id, address, name)
ORDER BY total_ns DESC, rank, address;

-- module rivals default: Time that each rank lost to others on its cores, over the whole run
SELECT sum(lost_ns) AS lost_ns, sum(rival_cpu_ns) AS rival_cpu_ns, step, rank, host,
       group_concat(cpu) AS cpus, rival_pid, rival_rank, rival_program
FROM core_rivals
JOIN (SELECT DISTINCT step, rank FROM processes WHERE selected_process(process_id))
     USING (step, rank)
GROUP BY step, rank, rival_pid HAVING sum(lost_ns) >= 1000000 ORDER BY 1 DESC;
