-- Columns of the views below:
--   name: The text that the program gave
--   kind: `push-pop`, `start-end` or `mark`; for the locks of `nvToolsExtSync.h`, `acquire`,
--     `acquire-failed` or `release`
--   domain: The domain's name; NULL for the default domain
--   end_tid: The thread that ended the range; NULL if none did
--   category, category_name: The category's number and name; NULL if the program gave none
--   color: ARGB; NULL if the program gave none
--   payload, payload_type: The number that it carries, and `uint64`, `int64`, `double`, `uint32`,
--     `int32` or `float`; NULL without one

-- One row: a named category. Of two names, the later counts.
CREATE VIEW nvtx_categories AS
SELECT process_id, domain, category, name, max(time) AS time
FROM _nvtx_category GROUP BY process_id, domain, category;

-- One row: a range, a mark, or a step in taking a lock.
CREATE VIEW nvtx_annotations AS
SELECT e.event_id, p.process_id, p.step, p.rank, p.pid, t.tid, n.kind, n.domain, n.name, e.start,
       e.start + e.duration AS end, e.duration,
       coalesce((SELECT o.tid FROM _far_ends f JOIN _threads o USING (thread_id)
                 WHERE f.event_id = e.event_id),
                CASE WHEN e.duration IS NOT NULL THEN t.tid END) AS end_tid,
       n.category, c.name AS category_name, n.color,
       CASE v.type WHEN 1 THEN 'uint64' WHEN 2 THEN 'int64' WHEN 3 THEN 'double'
                   WHEN 4 THEN 'uint32' WHEN 5 THEN 'int32' WHEN 6 THEN 'float' END AS payload_type,
       CASE WHEN v.type IN (3, 6) THEN v.real_value
            WHEN v.type IS NOT NULL THEN coalesce(v.int_value, -9223372036854775807 - 1)
       END AS payload
FROM _events e
CROSS JOIN _names n ON n.name_id = e.name_id AND n.source = 'nvtx'
CROSS JOIN _threads t ON t.thread_id = e.thread_id
CROSS JOIN _processes p ON p.process_id = t.process_id
LEFT JOIN _nvtx_payload v ON v.event_id = e.event_id
LEFT JOIN nvtx_categories c
       ON c.process_id = p.process_id AND c.category = n.category AND c.domain IS n.domain;

-- One row: a range.
CREATE VIEW nvtx_ranges AS SELECT * FROM nvtx_annotations WHERE kind IN ('push-pop', 'start-end');

-- One row: a mark.
CREATE VIEW nvtx_marks AS SELECT * FROM nvtx_annotations WHERE kind = 'mark';

-- One row: a name given to a thread, a CUDA stream or another object.
--   kind: `thread`, `pthread`, `cuda-device`, `cuda-context`, `cuda-stream`, `cuda-event`, `lock`,
--     `opencl`, `pointer`, `handle` or `other`
--   type: NVTX's number for that kind
--   identifier: The object's id, handle or address
CREATE VIEW nvtx_resources AS
SELECT p.process_id, p.step, p.rank, p.pid, r.time, r.domain,
       CASE r.type WHEN 0x10001 THEN 'pointer' WHEN 0x10002 THEN 'handle'
                   WHEN 0x10003 THEN 'thread' WHEN 0x10004 THEN 'pthread'
                   WHEN 0x40001 THEN 'cuda-device' WHEN 0x50000 THEN 'cuda-device'
                   WHEN 0x40002 THEN 'cuda-context'
                   WHEN 0x40003 THEN 'cuda-stream' WHEN 0x50001 THEN 'cuda-stream'
                   WHEN 0x40004 THEN 'cuda-event' WHEN 0x50002 THEN 'cuda-event'
                   ELSE CASE r.type >> 16 WHEN 2 THEN 'lock' WHEN 3 THEN 'lock'
                                          WHEN 6 THEN 'opencl' ELSE 'other' END
       END AS kind,
       r.type, r.identifier, r.name
FROM _nvtx_resource r JOIN _processes p USING (process_id);

-- One row: a named thread. Of two names, the later counts.
CREATE VIEW nvtx_thread_names AS
SELECT process_id, step, rank, pid, identifier AS tid, name, max(time) AS time
FROM nvtx_resources WHERE kind = 'thread' GROUP BY process_id, identifier;
