-- Temporary views that several reports share.

-- module totals_by_name: A row for each name, with its spread across ranks
CREATE TEMP VIEW totals_by_name AS
WITH by_rank AS (
    SELECT source, name, CASE WHEN source = 'nvtx' THEN domain END AS domain,
           CASE WHEN kind IN ('push-pop', 'start-end') THEN 'range'
                WHEN source IN ('nvtx', 'gpu') THEN kind END AS kind,
           step, rank, sum(calls) AS calls, sum(unfinished) AS unfinished,
           sum(total_ns) AS total_ns, min(min_ns) AS min_ns, max(max_ns) AS max_ns
    FROM totals GROUP BY 1, 2, 3, 4, 5, 6
)
SELECT source, name, domain, kind, sum(calls) AS calls, sum(unfinished) AS unfinished,
       sum(total_ns) AS total_ns, min(min_ns) AS min_ns, max(max_ns) AS max_ns, count(*) AS ranks,
       min(total_ns) AS rank_min_ns, sum(total_ns) / count(*) AS rank_mean_ns,
       max(total_ns) AS rank_max_ns, max_rank
FROM (SELECT *, first_value(rank) OVER (PARTITION BY source, name, domain, kind
                                        ORDER BY total_ns DESC, rank) AS max_rank FROM by_rank)
GROUP BY source, name, domain, kind;

-- module sampled_stacks: A row for each stack that has chosen samples
CREATE TEMP VIEW sampled_stacks AS
SELECT stack_id, count(*) AS samples, sum(period_ns) AS cpu_ns
FROM _sample WHERE selected(process_id, time, time) GROUP BY stack_id;

-- module selected_messages: A message is chosen with its send or with its receive
CREATE TEMP VIEW selected_messages AS
SELECT * FROM messages m WHERE EXISTS (
    SELECT 1 FROM _events e CROSS JOIN _threads t USING (thread_id)
    WHERE e.event_id IN (m.send_event, m.recv_event)
      AND selected(t.process_id, e.start, e.start + e.duration));
