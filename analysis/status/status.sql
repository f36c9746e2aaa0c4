-- module status: where each thread is, and since when
-- A row for each thread that is in a call or a range, and one for a process that has no such
-- thread. Of a task's processes, those count that still run and have recorded events. Threads that
-- only stand by come last, and do not speak for a rank's main process.
WITH scored AS (
  SELECT *, 2 * (p.end IS NULL) + (p.process_id IN (SELECT process_id FROM threads)) AS score
  FROM process_states p
  WHERE p.end_reason != 'exec'
), shown AS (
  SELECT * FROM (SELECT *, max(score) OVER (PARTITION BY task_id) AS best FROM scored)
  WHERE score = best
), open AS (
  SELECT e.event_id, t.process_id, t.tid, n.role IN ('range', 'open-range') AS is_range, n.name,
         e.start, e.count, is_standby(e.thread_id, e.name_id) AS is_standby
  FROM raw_events e
  CROSS JOIN names n ON n.name_id = e.name_id
  CROSS JOIN threads t ON t.thread_id = e.thread_id
  LEFT JOIN shown p ON p.process_id = t.process_id
  -- A polling loop has an end, which moves on for as long as it lasts.
  WHERE (e.duration IS NULL OR e.count > 1) AND n.family != 'device-work'
    AND CASE WHEN e.duration IS NULL THEN NOT has_lost_end(e.event_id, e.thread_id, e.name_id, e.start)
        ELSE p.is_running AND e.start + e.duration + 1e9 > p.now
             AND e.event_id IN (SELECT max(event_id) FROM raw_events GROUP BY thread_id) END
  ORDER BY e.event_id
  LIMIT -1
), places AS (
  SELECT process_id, tid, max(CASE WHEN NOT is_range THEN event_id END) AS call_id,
         group_concat(CASE WHEN is_range THEN name END, ' > ') AS ranges, max(start) AS start,
         min(is_standby) AS is_standby
  FROM open GROUP BY process_id, tid
  UNION ALL
  SELECT process_id, NULL, NULL, NULL, NULL, 0 FROM shown
  WHERE process_id NOT IN (SELECT process_id FROM open
                           WHERE NOT is_standby OR NOT is_main_process(process_id))
), waits AS (
  SELECT event_id, group_concat(
    CASE WHEN operation = 'collective' THEN 'collective'
    ELSE operation || CASE operation WHEN 'send' THEN ' to ' ELSE ' from ' END
         || CASE peer_kind WHEN 'rank' THEN 'rank ' || ifnull(peer, '?') ELSE peer_kind END
         || ', tag ' || ifnull(tag, 'any') END
    || ifnull(' on ' || (SELECT name FROM communicators WHERE comm_id = w.comm_id), ''),
    '; ') AS what
  FROM mpi_pending w GROUP BY event_id
), queued AS (
  SELECT process_id, group_concat(what, '; ') AS what
  FROM (SELECT process_id, name || ' number ' || instance || ', which lacks rank ' || min(peer_rank)
               || CASE WHEN count(*) > 1 THEN ' and ' || (count(*) - 1) || ' more' ELSE '' END AS what
        FROM (SELECT 1 FROM names WHERE role = 'device-transfer' LIMIT 1) CROSS JOIN blocked_calls
        WHERE name IN (SELECT name FROM names WHERE role = 'device-transfer') GROUP BY event_id)
  GROUP BY process_id
)
SELECT p.step, p.rank, p.host, p.program, ifnull(t.tid, p.pid) AS tid, p.state,
       c.name || CASE WHEN c.count > 1 THEN ' (' || c.count || ' polls)' ELSE '' END AS call,
       t.ranges,
       datetime(((SELECT start_utc_ns FROM run) + ifnull(c.start, t.start)) / 1000000000,
                'unixepoch', 'localtime') AS since,
       ifnull(p.end, p.now) - ifnull(c.start, t.start) AS elapsed_ns,
       ifnull(w.what, CASE WHEN ifnull(t.tid, p.pid) = p.pid THEN q.what END) AS waits_for
FROM places t
JOIN shown p USING (process_id)
LEFT JOIN open c ON c.event_id = t.call_id
LEFT JOIN waits w ON w.event_id = t.call_id
LEFT JOIN queued q ON q.process_id = p.process_id
ORDER BY t.is_standby, p.step, p.rank, p.pid, t.tid;

-- module states: the processes, with whether each runs and the last time that is known of its task
CREATE TEMP VIEW process_states AS
SELECT p.*, t.end AS now, p.end IS NULL AND NOT t.complete AS is_running,
       CASE WHEN p.end IS NULL AND NOT t.complete
            THEN CASE WHEN strftime('%s', 'now') - (r.start_utc_ns + t.end) / 1e9 > 10
                      THEN 'silent' ELSE 'running' END
            WHEN p.signal IS NOT NULL THEN 'signal ' || p.signal
            WHEN p.exit_status IS NOT NULL THEN 'exit ' || p.exit_status
            ELSE p.end_reason END AS state
FROM (SELECT start_utc_ns FROM run) r CROSS JOIN processes p JOIN tasks t USING (task_id);
