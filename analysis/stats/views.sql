-- Temporary views that several reports share.

-- module totals_by_name: A row for each name, with its spread across ranks
CREATE TEMP VIEW totals_by_name AS
SELECT t.*, total_ns / (calls + unfinished) AS mean_ns, total_ns / ranks AS rank_mean_ns, source, name,
       CASE t.family WHEN 'annotation' THEN domain END AS domain
FROM name_totals t CROSS JOIN names USING (name_id);

-- module selected_totals: The totals of --summary that count
CREATE TEMP VIEW selected_totals AS
SELECT * FROM raw_totals CROSS JOIN names USING (name_id) WHERE selected_total(process_id, start, end);

-- module rank_stacks: A row for each stack of each rank, with its chosen samples
CREATE TEMP VIEW rank_stacks AS
SELECT stack_id, step, rank, count(*) AS samples, sum(period_ns) AS ns
FROM samples WHERE selected(process_id, time, time) AND NOT by_totals(process_id)
GROUP BY stack_id, step, rank
UNION ALL
SELECT stack_id, step, rank, samples, total_ns
FROM stack_totals WHERE NOT is_blocked AND selected_total(process_id, NULL, NULL);

-- module blocked_stacks: The same for the sleep of each process's first thread, which holds it up
CREATE TEMP VIEW blocked_stacks AS
SELECT stack_id, process_id, step, rank, sum(period_ns) AS ns
FROM blocked_samples WHERE tid = pid AND selected(process_id, time, time) AND NOT by_totals(process_id)
GROUP BY stack_id, process_id
UNION ALL
SELECT stack_id, process_id, step, rank, total_ns
FROM stack_totals WHERE is_blocked AND tid = pid AND selected_total(process_id, NULL, NULL);

-- module sampled_stacks: A row for each stack that has chosen samples
CREATE TEMP VIEW sampled_stacks AS
SELECT stack_id, sum(samples) AS samples, sum(ns) AS cpu_ns FROM rank_stacks GROUP BY stack_id;

-- module selected_messages: A message is chosen with its send or with its receive
CREATE TEMP VIEW selected_messages AS
SELECT * FROM messages m WHERE EXISTS (
    SELECT 1 FROM raw_events e CROSS JOIN threads t USING (thread_id)
    WHERE e.event_id IN (m.send_event, m.recv_event)
      AND selected(t.process_id, e.start, e.start + e.duration));
