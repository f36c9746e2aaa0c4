-- module status: where each thread is, and since when
-- A row for each thread that is in a call or a range, and one for a process that has no such
-- thread. Of a task's processes, those count that still run and have recorded events.
WITH tasks AS (
  SELECT task_id, end, complete,
         strftime('%s', 'now') - (SELECT start_utc_ns FROM _run) / 1e9 - end / 1e9 > 10 AS is_silent
  FROM _tasks
), scored AS (
  SELECT p.*, t.end AS now, t.is_silent, p.end IS NULL AND NOT t.complete AS is_running,
         2 * (p.end IS NULL) + (p.process_id IN (SELECT process_id FROM _threads)) AS score
  FROM _processes p JOIN tasks t USING (task_id)
  WHERE p.end_reason != 'exec'
), shown AS (
  SELECT * FROM scored WHERE (task_id, score) IN (SELECT task_id, max(score) FROM scored GROUP BY 1)
), open AS (
  SELECT e.event_id, t.process_id, t.tid, n.source = 'nvtx' AS is_range, n.name, e.start, e.count
  FROM _events e
  CROSS JOIN _names n ON n.name_id = e.name_id
  CROSS JOIN _threads t ON t.thread_id = e.thread_id
  -- A polling loop has an end, which moves on for as long as it lasts.
  WHERE n.source != 'gpu' AND (e.duration IS NULL OR e.count > 1 AND e.event_id IN
        (SELECT max(event_id) FROM _events GROUP BY thread_id) AND e.start + e.duration + 1e9 >
        (SELECT now FROM shown WHERE process_id = t.process_id AND is_running))
  ORDER BY e.event_id
  LIMIT -1
), threads AS (
  SELECT process_id, tid, max(CASE WHEN NOT is_range THEN event_id END) AS call_id,
         group_concat(CASE WHEN is_range THEN name END, ' > ') AS ranges, max(start) AS start
  FROM open GROUP BY process_id, tid
), waits AS (
  SELECT event_id, group_concat(
    CASE WHEN operation = 'collective' THEN 'collective'
    ELSE operation || CASE operation WHEN 'send' THEN ' to ' ELSE ' from ' END
         || CASE peer_kind WHEN 'rank' THEN 'rank ' || ifnull(peer, '?') ELSE peer_kind END
         || ', tag ' || ifnull(tag, 'any') END
    || ifnull(' on ' || (SELECT name FROM communicators WHERE comm_id = w.comm_id), ''),
    '; ') AS what
  FROM mpi_pending w GROUP BY event_id
)
SELECT p.step, p.rank, p.host, p.program, ifnull(t.tid, p.pid) AS tid,
       CASE WHEN p.is_running AND p.is_silent THEN 'silent'
            WHEN p.is_running THEN 'running'
            WHEN p.signal IS NOT NULL THEN 'signal ' || p.signal
            WHEN p.exit_status IS NOT NULL THEN 'exit ' || p.exit_status
            ELSE p.end_reason END AS state,
       c.name || CASE WHEN c.count > 1 THEN ' (' || c.count || ' polls)' ELSE '' END AS call,
       t.ranges,
       datetime(((SELECT start_utc_ns FROM _run) + ifnull(c.start, t.start)) / 1000000000,
                'unixepoch', 'localtime') AS since,
       ifnull(p.end, p.now) - ifnull(c.start, t.start) AS elapsed_ns,
       w.what AS waits_for
FROM shown p
LEFT JOIN threads t USING (process_id)
LEFT JOIN open c ON c.event_id = t.call_id
LEFT JOIN waits w ON w.event_id = t.call_id
ORDER BY p.step, p.rank, p.pid, t.tid;
