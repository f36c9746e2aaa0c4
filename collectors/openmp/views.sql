-- One row: a region, a thread's share of one, a barrier, a task or a wait for a lock.
--   kind, name: See [system.md](system.md#openmp)
--   region_event, thread_number: For `work`, the region's event and the thread's number in its
--     team; else NULL
--   address: For `lock`, it tells locks apart; else NULL
CREATE VIEW openmp_events AS
SELECT e.event_id, p.process_id, p.step, p.rank, p.pid, t.tid, n.kind, n.name, e.start,
       e.start + e.duration AS end, e.duration, w.region AS region_event, w.thread_number,
       l.address
FROM _events e
CROSS JOIN _names n ON n.name_id = e.name_id AND n.source = 'openmp'
CROSS JOIN _threads t ON t.thread_id = e.thread_id
CROSS JOIN _processes p ON p.process_id = t.process_id
LEFT JOIN _openmp_work w ON w.event_id = e.event_id
LEFT JOIN _openmp_lock l ON l.event_id = e.event_id;
