-- One row: a kernel, region, deep copy or fence of Kokkos, on the host. The GPU work that it
-- launches has its `event_id` as `range_event`.
--   kind: `for`, `reduce`, `scan`, `region`, `copy` or `fence`
--   name: The label; for a copy, `SOURCE (SPACE) to DESTINATION (SPACE)`
--   bytes: What a copy moved; NULL for other kinds
CREATE VIEW kokkos_events AS
SELECT e.event_id, e.process_id, e.step, e.rank, e.pid, e.tid, e.kind, e.name, e.start, e.end,
       e.duration, c.bytes
FROM events e LEFT JOIN _kokkos_copy c ON c.event_id = e.event_id WHERE e.source = 'kokkos';
