-- Columns of the views below:
--   comm_id: Identifies the NCCL communicator, alike for all members; NULL if its making was not
--     seen
--   bytes: The operation's `count` times the size of its datatype; NULL for an unknown datatype

CREATE VIEW _nccl_datatype (datatype, word, bytes) AS
VALUES (0, 'int8', 1), (1, 'uint8', 1), (2, 'int32', 4), (3, 'uint32', 4), (4, 'int64', 8),
       (5, 'uint64', 8), (6, 'float16', 2), (7, 'float32', 4), (8, 'float64', 8),
       (9, 'bfloat16', 2), (10, 'float8e4m3', 1), (11, 'float8e5m2', 1);

-- One row: an NCCL call that moves data.
--   name: The call's name
--   comm_rank, comm_size: The caller's rank within the communicator, and its size
--   count, datatype: The number of elements, and their type, such as `float32`
--   reduction: `sum`, `prod`, `max`, `min`, `avg` or `custom`; NULL if the call reduces nothing
--   peer: The other rank or the root, within the communicator; NULL if the call has none
--   launch_event: The call that launched its kernels, which have this as `operation_event`: itself,
--     or the end of its group. NULL if the group did not end
CREATE VIEW nccl_operations AS
SELECT o.event_id, e.process_id, e.step, e.rank, e.pid, e.tid, e.name, e.start, e.end, e.duration,
       o.comm_id, o.comm_rank, o.comm_size, o.count, t.word AS datatype, o.count * t.bytes AS bytes,
       CASE o.reduction WHEN 0 THEN 'sum' WHEN 1 THEN 'prod' WHEN 2 THEN 'max' WHEN 3 THEN 'min'
                        WHEN 4 THEN 'avg'
                        ELSE CASE WHEN o.reduction IS NOT NULL THEN 'custom' END END AS reduction,
       o.peer, CASE WHEN o.group_start IS NULL THEN o.event_id ELSE g.event_id END AS launch_event
FROM _nccl_operation o
CROSS JOIN _gpu_event e ON e.event_id = o.event_id
LEFT JOIN _nccl_datatype t ON t.datatype = o.datatype
LEFT JOIN _nccl_group_end g ON g.group_start = o.group_start
LEFT JOIN _gpu_event ending ON ending.event_id = g.event_id
-- NCCL discards the operations of a simulated group.
WHERE ending.name IS NOT 'ncclGroupSimulateEnd';

-- One row: a kernel that NCCL launched, with one of its operations. The operations of a group share
-- its kernels.
--   operation_event, operation: The row of `nccl_operations`, and its `name`
--   event_id, name, stream: As in `kernels`
CREATE VIEW nccl_kernels AS
SELECT o.event_id AS operation_event, o.name AS operation, o.comm_id, o.bytes, k.event_id, k.rank,
       k.process_id, k.device, k.stream, k.name, k.start, k.end, k.duration
FROM nccl_operations o JOIN kernels k ON k.operation_event = o.launch_event;
