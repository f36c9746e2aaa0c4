-- The GPU's views. CROSS JOIN keeps the table of the view's own rows as the outer loop.

-- Columns of the views below:
--   name: The call's name, or the kernel's, demangled
--   stream: The stream's id within the process
--   launch_event, launch_start: The host's call that launched the work, and its `start`; NULL if it
--     was not recorded
--   range_event, range_name: The innermost range of NVTX, Kokkos or PyTorch around that call; NULL
--     outside all ranges
--   operation_event: The OpenACC construct or NCCL call around that call, or around the one that
--     put the kernel into its graph; else NULL
--   graph: The id of the CUDA graph; NULL outside a graph
--   bytes: The size, in bytes
--   address: The memory's address
--   site, backtrace: The program's own call, and the frames from there outwards, one a line; NULL
--     if none was taken

CREATE VIEW _gpu_event AS
SELECT e.event_id, p.process_id, p.step, p.rank, p.pid, t.tid, n.kind, n.name, n.symbol,
       n.domain, e.start, e.start + e.duration AS end, e.duration
FROM _events e
CROSS JOIN _names n ON n.name_id = e.name_id
CROSS JOIN _threads t ON t.thread_id = e.thread_id
CROSS JOIN _processes p ON p.process_id = t.process_id;

CREATE VIEW _event_name AS
SELECT e.event_id, n.name FROM _events e CROSS JOIN _names n ON n.name_id = e.name_id;

CREATE VIEW _cuda_memory_kind (kind, word) AS
VALUES (1, 'pageable'), (2, 'pinned'), (3, 'device'), (4, 'array'), (5, 'managed'),
       (6, 'static'), (7, 'managed static');

-- One row: a kernel that ran.
--   device_uuid: The same in every process that sees the GPU
--   symbol: The mangled name
--   graph_node: The id of its node in the graph; NULL outside a graph
--   grid_x, grid_y, grid_z: The size of the grid, in blocks
--   block_x, block_y, block_z: The size of a block, in threads
--   registers, local_bytes: The registers and the local memory of a thread
--   static_shared_bytes, dynamic_shared_bytes: The shared memory of a block
--   occupancy: The theoretical one, from 0 to 1; NULL if the device's limits are not known
CREATE VIEW kernels AS
-- Occupancy follows NVIDIA's calculator: the blocks that fit on one SM are bounded by its warps,
-- by its registers (four banks, handed out in 256s) and by its shared memory.
SELECT k.event_id, e.rank, k.device, d.uuid AS device_uuid, k.stream, e.name, e.start, e.end,
       (SELECT start FROM _events WHERE event_id = k.launch) AS launch_start,
       e.duration, e.process_id, e.step, e.pid, e.tid, coalesce(e.symbol, e.name) AS symbol,
       k.launch AS launch_event, k.range AS range_event,
       (SELECT name FROM _event_name WHERE event_id = k.range) AS range_name,
       k.operation AS operation_event, k.graph, k.node AS graph_node,
       k.grid_x, k.grid_y, k.grid_z, k.block_x, k.block_y, k.block_z, k.registers,
       k.static_shared AS static_shared_bytes, k.dynamic_shared AS dynamic_shared_bytes,
       k.local AS local_bytes,
       32.0 * k.warps / d.threads_per_sm * min(
           d.blocks_per_sm,
           d.threads_per_sm / 32 / k.warps,
           d.registers_per_sm / 4 / max(1, (k.registers + 7) / 8 * 256) * 4 / k.warps,
           d.shared_per_sm / max(1, (k.static_shared + k.dynamic_shared + d.shared_reserved
                                     + shared_unit - 1) / shared_unit * shared_unit)
       ) AS occupancy
FROM (SELECT *, (block_x * block_y * block_z + 31) / 32 AS warps FROM _cuda_kernel) k
CROSS JOIN _gpu_event e ON e.event_id = k.event_id
LEFT JOIN (SELECT *, CASE WHEN compute_major < 8 THEN 256 ELSE 128 END AS shared_unit
           FROM _cuda_device) d ON d.process_id = e.process_id AND d.device = k.device;

-- One row: a copy that a GPU made.
--   direction: Such as `host to device` or `peer to peer`
--   bytes_per_second: NULL for a copy that took no time
--   src_memory, dst_memory: `pageable`, `pinned`, `device`, `array`, `managed`, `static` or
--     `managed static`; NULL if not known
--   src_device, dst_device: NULL unless the copy is between devices
--   foreign_pointer: 1 if its call is in `cuda_foreign_pointers`, else 0
--   is_blocking: 1 if its call was one that returns only when the copy is done, else 0
CREATE VIEW gpu_copies AS
SELECT c.event_id, e.process_id, e.step, e.rank, e.pid, e.tid, c.device, c.stream,
       substr(e.name, length('memcpy ') + 1) AS direction, e.start, e.end, e.duration, c.bytes,
       1e9 * c.bytes / e.duration AS bytes_per_second,
       (SELECT word FROM _cuda_memory_kind WHERE kind = c.src_kind) AS src_memory,
       (SELECT word FROM _cuda_memory_kind WHERE kind = c.dst_kind) AS dst_memory,
       c.src_device, c.dst_device, c.launch AS launch_event,
       (SELECT start FROM _events WHERE event_id = c.launch) AS launch_start,
       c.range AS range_event,
       (SELECT name FROM _event_name WHERE event_id = c.range) AS range_name,
       c.operation AS operation_event, c.graph,
       coalesce(c.launch IN (SELECT event_id FROM _cuda_foreign), 0) AS foreign_pointer,
       ifnull((SELECT name GLOB '*Memcpy*' AND name NOT GLOB '*Async*' FROM _event_name
               WHERE event_id = c.launch), 0) AS is_blocking
FROM _cuda_copy c CROSS JOIN _gpu_event e ON e.event_id = c.event_id;

-- One row: a memset that ran.
--   value: What the memory was set to
CREATE VIEW gpu_memsets AS
SELECT m.event_id, e.process_id, e.step, e.rank, e.pid, e.tid, m.device, m.stream, e.start, e.end,
       e.duration, m.bytes, m.value, m.launch AS launch_event,
       (SELECT start FROM _events WHERE event_id = m.launch) AS launch_start,
       m.range AS range_event,
       (SELECT name FROM _event_name WHERE event_id = m.range) AS range_name,
       m.operation AS operation_event, m.graph
FROM _cuda_memset m CROSS JOIN _gpu_event e ON e.event_id = m.event_id;

-- One row: a graph that was traced as a whole.
CREATE VIEW gpu_graphs AS
SELECT g.event_id, e.process_id, e.step, e.rank, e.pid, e.tid, g.device, g.stream, e.start, e.end,
       e.duration, g.graph, g.launch AS launch_event,
       (SELECT start FROM _events WHERE event_id = g.launch) AS launch_start,
       g.range AS range_event,
       (SELECT name FROM _event_name WHERE event_id = g.range) AS range_name
FROM _cuda_graph g CROSS JOIN _gpu_event e ON e.event_id = g.event_id;

-- One row: a kernel, copy, memset or whole graph.
--   kind: `kernel`, `copy`, `memset` or `graph`
--   name: As in `events`
CREATE VIEW gpu_work AS
SELECT w.event_id, e.process_id, e.step, e.rank, e.pid, e.tid, w.kind, e.name, w.device, w.stream,
       e.start, e.end, e.duration, w.launch AS launch_event,
       (SELECT start FROM _events WHERE event_id = w.launch) AS launch_start,
       w.range AS range_event,
       (SELECT name FROM _event_name WHERE event_id = w.range) AS range_name,
       w.operation AS operation_event, w.graph
FROM (SELECT event_id, 'kernel' AS kind, launch, range, operation, device, stream, graph
      FROM _cuda_kernel
      UNION ALL
      SELECT event_id, 'copy', launch, range, operation, device, stream, graph FROM _cuda_copy
      UNION ALL
      SELECT event_id, 'memset', launch, range, operation, device, stream, graph FROM _cuda_memset
      UNION ALL
      SELECT event_id, 'graph', launch, range, operation, device, stream, graph FROM _cuda_graph) w
CROSS JOIN _gpu_event e ON e.event_id = w.event_id;

-- One row: a move of unified memory.
--   src_device, dst_device: NULL for the host
--   cause: `user`, `coherence`, `prefetch`, `eviction` or `access counters`; NULL if not known
CREATE VIEW gpu_migrations AS
SELECT m.event_id, e.process_id, e.step, e.rank, e.pid, e.start, e.end, e.duration, m.address,
       m.bytes, m.src_device, m.dst_device,
       CASE m.cause WHEN 1 THEN 'user' WHEN 2 THEN 'coherence' WHEN 3 THEN 'prefetch'
                    WHEN 4 THEN 'eviction' WHEN 5 THEN 'access counters' END AS cause
FROM _cuda_migration m CROSS JOIN _gpu_event e ON e.event_id = m.event_id;

-- One row: a device that a process can see.
--   smi_index: Its index in `nvidia-smi`; NULL without NVML
--   uuid, pci_address: The same in every process that sees the GPU
--   name: The model
--   memory_bytes, l2_bytes: The sizes of its memory and its L2 cache
--   compute_major, compute_minor: The compute capability
--   sm_count: The number of multiprocessors (SMs)
--   clock_khz, memory_clock_khz: The peak clocks of the SMs and the memory
--   memory_bus_bits: The width of the memory bus
--   threads_per_sm, blocks_per_sm, registers_per_sm, shared_bytes_per_sm: The most that one SM
--     holds
--   has_watchdog: 1 if kernels have a time limit, else 0
--   driver_version: The driver's CUDA version, as 1000 times the major plus 10 times the minor
--   cupti_version, cupti_path: The API version and the file of the CUPTI that was used
--   gpu: The same in every process that sees this GPU, also if it has no `uuid`
CREATE VIEW gpu_devices AS
SELECT d.process_id, p.step, p.rank, p.host, d.device, d.smi_index, d.uuid, d.pci_address, d.name,
       d.memory_bytes, d.compute_major, d.compute_minor, d.sm_count, d.clock_khz,
       d.memory_clock_khz, d.memory_bus_bits, d.l2_bytes, d.threads_per_sm, d.blocks_per_sm,
       d.registers_per_sm, d.shared_per_sm AS shared_bytes_per_sm, d.has_watchdog,
       s.driver_version, s.cupti_version, s.path AS cupti_path,
       ifnull(d.uuid, p.host || ' ' || d.device) AS gpu
FROM _cuda_device d JOIN _processes p USING (process_id) LEFT JOIN _cuda_start s USING (process_id);

-- One row: a reading of a whole device by NVML, four times a second. What NVML does not tell is
-- NULL.
--   busy_percent, memory_busy_percent: The share of recent time in which a kernel ran, and in which
--     memory was read or written
--   used_bytes: The memory in use
--   power_mw: The power drawn, in milliwatts
--   sm_mhz, memory_mhz: The clocks of the SMs and the memory
CREATE VIEW gpu_metrics AS
SELECT m.process_id, p.step, p.rank, p.host, m.device, m.time, m.busy_percent,
       m.memory_busy_percent, m.used_bytes, m.power_mw, m.sm_mhz, m.memory_mhz
FROM _cuda_metrics m JOIN _processes p USING (process_id);

-- One row: a call that launches one kernel, also if the kernel never ran.
--   kernel: The kernel's name; NULL if it is not known
--   captured: 1 if the launch went into a graph, else 0
--   error: The name of the error; NULL on success
CREATE VIEW cuda_launches AS
SELECT e.event_id, p.process_id, p.step, p.rank, p.pid, t.tid, n.name, e.start,
       e.start + e.duration AS end, n.domain AS kernel,
       e.event_id IN (SELECT event_id FROM _cuda_captured) AS captured,
       (SELECT error FROM _cuda_error WHERE event_id = e.event_id) AS error
FROM _events e
CROSS JOIN _names n ON n.name_id = e.name_id AND n.source = 'cuda' AND n.kind = 'launch'
CROSS JOIN _threads t ON t.thread_id = e.thread_id
CROSS JOIN _processes p ON p.process_id = t.process_id;

-- One row: a stream.
--   context: The id of its CUDA context
--   priority: A lower number runs first
--   kind: `blocking`, `non-blocking` or `default`; NULL if not known
--   create_event: The call that made it; NULL if it was not recorded
CREATE VIEW cuda_streams AS
SELECT s.process_id, p.step, p.rank, s.context, s.stream, s.priority,
       CASE s.flag & 65535 WHEN 1 THEN 'blocking' WHEN 2 THEN 'non-blocking'
                           WHEN 3 THEN 'default' END AS kind,
       s.call AS create_event
FROM _cuda_stream s JOIN _processes p USING (process_id);

-- One row: a call that records a CUDA event, or waits for one or for a stream.
--   stream: NULL if the call names none
--   cuda_event: The CUDA event's handle; NULL if the call names none
CREATE VIEW cuda_syncs AS
SELECT o.event_id, e.process_id, e.step, e.rank, e.pid, e.tid, e.name, e.start, e.end, o.stream,
       o.handle AS cuda_event
FROM _cuda_order o CROSS JOIN _gpu_event e ON e.event_id = o.event_id;

-- One row: an allocation, until the next release of its address or the end of its context. What a
-- framework does within its own blocks is not seen.
--   memory: Its kind, as for `src_memory` in `gpu_copies`
--   pool: The address of its pool; NULL outside a pool
--   allocate_event, free_event: The calls; NULL if there was none, or it was not recorded
--   leaked: 1 if it was never freed, else 0; NULL if the process did not exit normally, and
--     under `--summary`
CREATE VIEW gpu_allocations AS
WITH paired AS (
    SELECT *, lead(bytes) OVER same < 0 AS released, lead(at) OVER same AS next_at,
           lead(call) OVER same AS next_call
    FROM _cuda_memory WINDOW same AS (PARTITION BY process_id, address ORDER BY at)
)
SELECT m.process_id, p.step, p.rank, p.pid, m.device, m.address, m.bytes,
       (SELECT word FROM _cuda_memory_kind WHERE kind = m.kind) AS memory, m.pool, m.at AS start,
       CASE WHEN m.released THEN m.next_at
            ELSE (SELECT min(time) FROM _cuda_context_end c WHERE c.process_id = m.process_id
                  AND c.context = m.context AND c.time >= m.at) END AS end,
       m.call AS allocate_event, CASE WHEN m.released THEN m.next_call END AS free_event,
       CASE WHEN m.released OR m.kind IN (6, 7) THEN 0
            WHEN p.task_id IN (SELECT task_id FROM _summaries) THEN NULL
            WHEN m.process_id IN (SELECT process_id FROM _cuda_stop WHERE at_exit) THEN 1
       END AS leaked,
       s.site, s.frames AS backtrace
FROM paired m
JOIN _processes p USING (process_id)
LEFT JOIN _cuda_allocator a ON a.event_id = m.call
LEFT JOIN _cuda_stack s ON s.process_id = m.process_id AND s.stack = a.stack
WHERE m.bytes > 0;

-- One row: a change in the bytes that a process holds on a device.
--   bytes: What it holds from then on
CREATE VIEW gpu_memory_use AS
WITH held AS (SELECT * FROM gpu_allocations WHERE memory NOT IN ('pageable', 'pinned')),
changes AS (
    SELECT process_id, step, rank, device, start AS time, bytes FROM held
    UNION ALL
    SELECT process_id, step, rank, device, end, -bytes FROM held WHERE end IS NOT NULL
)
SELECT process_id, step, rank, device, time,
       sum(sum(bytes)) OVER (PARTITION BY process_id, device ORDER BY time) AS bytes
FROM changes GROUP BY process_id, device, time;

-- One row: the most that a process held on a device.
CREATE VIEW gpu_memory_peaks AS
SELECT process_id, step, rank, device, time, max(bytes) AS bytes
FROM gpu_memory_use GROUP BY process_id, device;

-- One row: a copy that used memory of another device than the current one.
--   owner_device, current_device: The device that has the memory, and the thread's current one
CREATE VIEW cuda_foreign_pointers AS
SELECT f.event_id, e.process_id, e.step, e.rank, e.name, e.start, f.address,
       f.owner AS owner_device, f.current AS current_device
FROM _cuda_foreign f CROSS JOIN _gpu_event e ON e.event_id = f.event_id;

-- One row: a CUDA call that failed.
--   code, error: The error's number and name
--   kernel: What a launch was to run; else NULL
--   resource, asked, allowed: The limit that a refused launch or allocation went past, with both
--     amounts; else NULL
CREATE VIEW cuda_errors AS
SELECT x.event_id, e.process_id, e.step, e.rank, e.pid, e.tid, e.name, e.start, e.end, x.code,
       x.error, e.domain AS kernel, r.resource, r.asked, r.allowed, s.site, s.frames AS backtrace
FROM _cuda_error x
CROSS JOIN _gpu_event e ON e.event_id = x.event_id
LEFT JOIN _cuda_refusal r ON r.event_id = x.event_id
LEFT JOIN _cuda_stack s ON s.process_id = e.process_id AND s.stack = x.stack;

-- One row: a launch that may have caused a fault.
--   error, failed_event: The error's name, and the call at which it surfaced
--   kernel: The kernel's name; NULL for a graph
--   is_culprit: 1 if it is the process's only candidate, else 0
CREATE VIEW cuda_fault_candidates AS
SELECT s.process_id, p.step, p.rank, s.error, s.failed_call AS failed_event, s.kernel,
       s.launch AS launch_event, s.launch_start,
       count(*) OVER (PARTITION BY s.process_id) = 1 AS is_culprit
FROM _cuda_suspect s JOIN _processes p USING (process_id);

-- One row: a time in which `--capture-range` let a process record. Ranges of one task that overlap
-- are one row.
CREATE VIEW capture_ranges AS
WITH counts AS (
    SELECT task_id, time, change,
           sum(change) OVER (PARTITION BY task_id ORDER BY time, change DESC
                             ROWS UNBOUNDED PRECEDING) AS open
    FROM _open_ranges
), edges AS (
    SELECT task_id, open, time AS start,
           lead(time) OVER (PARTITION BY task_id ORDER BY time, change DESC) AS end
    FROM counts WHERE (open > 0) != (open - change > 0)
)
SELECT p.process_id, p.step, p.rank, e.start, e.end
FROM edges e JOIN _processes p USING (task_id)
WHERE e.open > 0
  AND (p.process_id IN (SELECT process_id FROM _awaits_range)
       OR task_id IN (SELECT task_id FROM _summaries))
  AND ifnull(e.start <= p.end, 1) AND ifnull(e.end >= p.start, 1)
UNION ALL
SELECT o.process_id, p.step, p.rank, o.time AS start,
       (SELECT min(time) FROM _capture_switch c
        WHERE c.process_id = o.process_id AND NOT c.opens AND c.time >= o.time) AS end
FROM _capture_switch o JOIN _processes p USING (process_id) WHERE o.opens;
