-- One row: an OpenACC construct, data region, launch, transfer or wait. Its GPU work has its
-- `event_id` as `operation_event`. GCC tells of no downloads; they are in `gpu_copies`.
--   kind: `compute`, `region`, `data`, `wait`, `launch`, `transfer` or `device`
--   name: The construct or action, such as `enter data` or `upload`
--   queue: That of the `async` clause; NULL without one
--   on_host: 1 if it ran on the host for want of a device, else 0
--   file, line, function: Where it is in the source; NULL if that is not known, as without `-g`
--   kernel, gangs, workers, vector_length: What a launch queued; NULL for other kinds
--   variable, bytes: What a transfer moved; NULL for other kinds, and where the runtime does not
--     tell
CREATE VIEW openacc_events AS
SELECT a.event_id, e.process_id, e.step, e.rank, e.pid, e.tid, e.kind, e.name, e.start, e.end,
       e.duration, a.queue, a.on_host, coalesce(s.file, c.file) AS file,
       coalesce(s.line, c.line) AS line, coalesce(s.function, c.function) AS function, k.kernel,
       k.gangs, k.workers, k.vector_length, b.variable, b.bytes
FROM _openacc a
CROSS JOIN _gpu_event e ON e.event_id = a.event_id
LEFT JOIN _openacc_source s ON s.event_id = a.event_id
LEFT JOIN _call_site r ON r.event_id = a.event_id
LEFT JOIN _named_site c
       ON c.process_id = e.process_id AND c.address = r.address
LEFT JOIN _openacc_kernel k ON k.event_id = a.event_id
LEFT JOIN _openacc_bytes b ON b.event_id = a.event_id;
