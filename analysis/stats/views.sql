-- Temporary views that several reports share.

-- module totals_by_name: A row for each name, with its spread across ranks
CREATE TEMP VIEW totals_by_name AS
SELECT t.*, total_ns / (calls + unfinished) AS mean_ns, total_ns / ranks AS rank_mean_ns, source, name,
       CASE t.family WHEN 'annotation' THEN domain END AS domain
FROM name_totals t CROSS JOIN names USING (name_id);

-- module sampled_stacks: A row for each stack that has chosen samples
CREATE TEMP VIEW sampled_stacks AS
SELECT stack_id, count(*) AS samples, sum(period_ns) AS cpu_ns
FROM samples WHERE selected(process_id, time, time) GROUP BY stack_id;

-- module selected_messages: A message is chosen with its send or with its receive
CREATE TEMP VIEW selected_messages AS
SELECT * FROM messages m WHERE EXISTS (
    SELECT 1 FROM raw_events e CROSS JOIN threads t USING (thread_id)
    WHERE e.event_id IN (m.send_event, m.recv_event)
      AND selected(t.process_id, e.start, e.start + e.duration));
