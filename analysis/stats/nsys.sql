-- The reports of `trace stats` that have nsys's names, headings and rules: an event counts whole or
-- not at all, and a folded polling loop counts once. nsys_views.sql has the views.

-- module nvtx_sum nsys: NVTX ranges
SELECT round(100.0 * ns / sum(ns) OVER (), 1) AS "Time (%)", ns AS "Total Time (ns)",
       count AS Instances, "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)",
       part AS Style, label AS "Range"
FROM nsys_totals WHERE source = 'nvtx' AND part IS NOT NULL ORDER BY ns DESC, label;

-- module nvtx_pushpop_sum nsys: Pushed NVTX ranges
SELECT round(100.0 * ns / sum(ns) OVER (), 1) AS "Time (%)", ns AS "Total Time (ns)",
       count AS Instances, "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)",
       label AS "Range"
FROM nsys_totals WHERE source = 'nvtx' AND part = 'PushPop' ORDER BY ns DESC, label;

-- module nvtx_startend_sum nsys: Started NVTX ranges
SELECT round(100.0 * ns / sum(ns) OVER (), 1) AS "Time (%)", ns AS "Total Time (ns)",
       count AS Instances, "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)",
       label AS "Range"
FROM nsys_totals WHERE source = 'nvtx' AND part = 'StartEnd' ORDER BY ns DESC, label;

-- module nvtx_pushpop_trace nsys: Each pushed range, with its place among the others
WITH ranges AS (SELECT * FROM nsys_tree)
SELECT start AS "Start (ns)", end AS "End (ns)", end - start AS "Duration (ns)",
       ifnull(c.ns, 0) AS "DurChild (ns)", end - start - ifnull(c.ns, 0) AS "DurNonChild (ns)",
       label AS Name, pid AS PID, tid AS TID, level AS Lvl, ifnull(c.count, 0) AS NumChild,
       event_id AS RangeId, parent AS ParentId, stack AS RangeStack,
       replace(printf('%*s', level, ''), ' ', '--') || label AS NameTree
FROM ranges
LEFT JOIN (SELECT parent AS event_id, sum(end - start) AS ns, count(*) AS count
           FROM ranges GROUP BY parent) c USING (event_id)
ORDER BY start, end;

-- module nvtx_gpu_proj_sum nsys: NVTX ranges, by the time from their first GPU work to their last
DROP TABLE IF EXISTS temp.launched;
CREATE TEMP TABLE launched AS
SELECT w.process_id, w.tid, l.start AS launch_start, l.start + l.duration AS launch_end,
       min(w.start) AS first, max(w.end) AS last
FROM gpu_work w CROSS JOIN _events l ON l.event_id = w.launch_event
WHERE w.kind != 'graph' AND selected(w.process_id, w.start, w.end, l.start) GROUP BY l.event_id;
CREATE INDEX temp.launched_by_time ON launched (process_id, tid, launch_start);
WITH projected AS (
    SELECT r.*, max(last) - min(first) AS ns, count(*) AS operations
    FROM nsys_tree r CROSS JOIN launched l USING (process_id, tid)
    WHERE launch_start BETWEEN start AND end AND launch_end <= end GROUP BY event_id
)
SELECT label AS "Range", style AS Style, sum(ns) AS "Total Proj Time (ns)",
       sum(end - start) AS "Total Range Time (ns)", count(*) AS "Range Instances",
       round(avg(ns), 1) AS "Proj Avg (ns)", round(median(ns), 1) AS "Proj Med (ns)",
       min(ns) AS "Proj Min (ns)", max(ns) AS "Proj Max (ns)",
       round(stdev(ns), 1) AS "Proj StdDev (ns)", sum(operations) AS "Total GPU Ops",
       round(avg(operations), 1) AS "Avg GPU Ops", round(avg(level), 1) AS "Avg Range Lvl",
       round(avg(ifnull(children, 0)), 1) AS "Avg Num Child"
FROM projected
LEFT JOIN (SELECT parent AS event_id, count(*) AS children FROM projected GROUP BY parent)
     USING (event_id)
GROUP BY label, style ORDER BY 3 DESC, label;

-- module nvtx_kern_sum nsys kernels: Kernels, under each NVTX range around their launch
DROP TABLE IF EXISTS temp.launched;
CREATE TEMP TABLE launched AS
SELECT event_id, process_id, tid, launch_start, launch_end, duration AS ns, label FROM nsys_kernels;
CREATE INDEX temp.launched_by_time ON launched (process_id, tid, launch_start);
WITH held AS (
    SELECT r.label AS range_label, style, pid, tid, r.event_id AS range_id, l.event_id, ns, l.label
    FROM nsys_ranges r CROSS JOIN launched l USING (process_id, tid)
    WHERE launch_start BETWEEN start AND end AND launch_end <= end
)
SELECT range_label AS "NVTX Range", style AS Style, pid AS PID, tid AS TID,
       count(DISTINCT range_id) AS "NVTX Inst", count(DISTINCT event_id) AS "Kern Inst",
       sum(ns) AS "Total Time (ns)", round(avg(ns), 1) AS "Avg (ns)",
       round(median(ns), 1) AS "Med (ns)", min(ns) AS "Min (ns)", max(ns) AS "Max (ns)",
       round(stdev(ns), 1) AS "StdDev (ns)", label AS "Kernel Name"
FROM (SELECT * FROM held
      UNION ALL
      SELECT NULL, NULL, pid, tid, NULL, event_id, ns, label
      FROM launched CROSS JOIN (SELECT process_id, pid FROM _processes) USING (process_id)
      WHERE event_id NOT IN (SELECT event_id FROM held))
GROUP BY 1, 2, 3, 4, label ORDER BY 1, 3, 4, 7 DESC;

-- module osrt_sum nsys: Calls of the C library
SELECT round(100.0 * ns / sum(ns) OVER (), 1) AS "Time (%)", ns AS "Total Time (ns)",
       count AS "Num Calls", "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)",
       label AS Name
FROM nsys_totals WHERE source = 'osrt' ORDER BY ns DESC, label;

-- module openmp_sum nsys: OpenMP events
SELECT round(100.0 * ns / sum(ns) OVER (), 1) AS "Time (%)", ns AS "Total Time (ns)",
       count AS Count, "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)", label AS Name
FROM nsys_totals WHERE source = 'openmp' ORDER BY ns DESC, label;

-- module openacc_sum nsys: OpenACC events, by their place in the source
SELECT round(100.0 * sum(ns) / sum(sum(ns)) OVER (), 1) AS "Time (%)", sum(ns) AS "Total Time (ns)",
       count(*) AS "Num Calls", round(avg(ns), 1) AS "Avg (ns)", round(median(ns), 1) AS "Med (ns)",
       min(ns) AS "Min (ns)", max(ns) AS "Max (ns)", round(stdev(ns), 1) AS "StdDev (ns)",
       label AS Name
FROM (SELECT name || ifnull('@' || file || ':' || line, '') AS label, duration AS ns
      FROM openacc_events WHERE end IS NOT NULL AND selected(process_id, start, end))
GROUP BY label ORDER BY 2 DESC, label;

-- module mpi_event_sum nsys: MPI calls
SELECT round(100.0 * ns / sum(ns) OVER (), 1) AS "Time (%)", ns AS "Total Time (ns)",
       count AS Instances, "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)",
       part AS Source, label AS Name
FROM nsys_totals WHERE source = 'mpi' ORDER BY ns DESC, label;

-- module mpi_msg_size_sum nsys: Bytes of MPI calls
SELECT sum(size) AS "Total Message Volume", count(*) AS Instances, round(avg(size), 1) AS Avg,
       round(median(size), 1) AS Med, min(size) AS Min, max(size) AS Max,
       ifnull(round(stdev(size), 1), 0.0) AS StdDev, part AS Source, value AS Name
FROM (SELECT process_id, start, end, textId, size, 'p2p' AS part FROM MPI_P2P_EVENTS
      UNION ALL
      SELECT process_id, start, end, textId, size, 'coll_send' FROM MPI_COLLECTIVES_EVENTS
      WHERE size IS NOT NULL
      UNION ALL
      SELECT process_id, start, end, textId, recvSize, 'coll_recv' FROM MPI_COLLECTIVES_EVENTS
      WHERE recvSize IS NOT NULL LIMIT -1)
CROSS JOIN StringIds ON id = textId WHERE selected(process_id, start, end)
GROUP BY part, value ORDER BY Instances DESC, value, part;

-- module mpi_event_trace nsys: Each MPI call
SELECT start AS "Start (ns)", end AS "End (ns)", duration AS "Duration (ns)", name AS Event,
       pid AS Pid, tid AS Tid, tag AS Tag, rank AS Rank, peer AS PeerRank, root AS RootRank,
       round(size / 1e6, 3) AS "Size (MB)", round(sent / 1e6, 3) AS "CollSendSize (MB)",
       round(received / 1e6, 3) AS "CollRecvSize (MB)"
FROM events
LEFT JOIN (SELECT rowid AS event_id, tag, remoteRank AS peer, size, NULL AS root, NULL AS sent,
                  NULL AS received FROM MPI_P2P_EVENTS
           UNION ALL
           SELECT rowid, NULL, NULL, NULL, rootRank, size, recvSize FROM MPI_COLLECTIVES_EVENTS)
     USING (event_id)
WHERE source = 'mpi' AND end IS NOT NULL AND selected(process_id, start, end) ORDER BY start;

-- module cuda_api_sum nsys: CUDA calls
SELECT round(100.0 * ns / sum(ns) OVER (), 1) AS "Time (%)", ns AS "Total Time (ns)",
       count AS "Num Calls", "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)",
       label AS Name
FROM nsys_totals WHERE source = 'cuda' ORDER BY ns DESC, label;

-- module cuda_api_trace nsys: Each CUDA call
SELECT r.start AS "Start (ns)", r.end - r.start AS "Duration (ns)", e.name AS Name,
       returnValue AS Result, correlationId AS CorrID, pid AS Pid, tid AS Tid, priority AS "T-Pri",
       value AS "Thread Name"
FROM CUPTI_ACTIVITY_KIND_RUNTIME r CROSS JOIN events e ON e.event_id = correlationId
LEFT JOIN ThreadNames t USING (globalTid) LEFT JOIN StringIds ON id = t.nameId
WHERE selected(r.process_id, r.start, r.end) ORDER BY 1;

-- module cuda_gpu_kern_sum nsys kernels: Kernels
SELECT round(100.0 * ns / sum(ns) OVER (), 1) AS "Time (%)", ns AS "Total Time (ns)",
       count AS Instances, "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)",
       label AS Name
FROM nsys_device_sums WHERE part = 'CUDA_KERNEL' ORDER BY ns DESC, label;

-- module cuda_gpu_kern_gb_sum nsys kernels: Kernels, by grid and block
SELECT round(100.0 * sum(ns) / sum(sum(ns)) OVER (), 1) AS "Time (%)", sum(ns) AS "Total Time (ns)",
       count(*) AS Instances, round(avg(ns), 1) AS "Avg (ns)", round(median(ns), 1) AS "Med (ns)",
       min(ns) AS "Min (ns)", max(ns) AS "Max (ns)", round(stdev(ns), 1) AS "StdDev (ns)",
       grid AS GridXYZ, block AS BlockXYZ, label AS Name
FROM (SELECT *, duration AS ns FROM nsys_kernels) GROUP BY label, grid, block ORDER BY 2 DESC, label;

-- module cuda_gpu_mem_time_sum nsys: Time of copies and memsets
SELECT round(100.0 * ns / sum(ns) OVER (), 1) AS "Time (%)", ns AS "Total Time (ns)",
       count AS Count, "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)",
       label AS Operation
FROM nsys_device_sums WHERE part = 'MEMORY_OPER' ORDER BY ns DESC, label;

-- module cuda_gpu_mem_size_sum nsys: Bytes of copies and memsets
SELECT round(sum(bytes) / 1e6, 3) AS "Total (MB)", count(*) AS Count,
       round(avg(bytes) / 1e6, 3) AS "Avg (MB)", round(median(bytes) / 1e6, 3) AS "Med (MB)",
       round(min(bytes) / 1e6, 3) AS "Min (MB)", round(max(bytes) / 1e6, 3) AS "Max (MB)",
       round(stdev(bytes) / 1e6, 3) AS "StdDev (MB)", label AS Operation
FROM nsys_memory GROUP BY label ORDER BY sum(bytes) DESC, label;

-- module cuda_gpu_sum nsys kernels: Kernels, copies and memsets
SELECT round(100.0 * ns / sum(ns) OVER (), 1) AS "Time (%)", ns AS "Total Time (ns)",
       count AS Instances, "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)",
       part AS Category, label AS Operation
FROM nsys_device_sums ORDER BY ns DESC, label;

-- module cuda_api_gpu_sum nsys kernels: The same, with CUDA calls
SELECT round(100.0 * ns / sum(ns) OVER (), 1) AS "Time (%)", ns AS "Total Time (ns)",
       count AS Instances, "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)",
       replace(part, 'cuda', 'CUDA_API') AS Category, label AS Operation
FROM (SELECT NULL AS source, * FROM nsys_device_sums
      UNION ALL SELECT * FROM nsys_totals WHERE source = 'cuda')
ORDER BY ns DESC, label;

-- module cuda_gpu_trace nsys kernels: Each kernel, copy and memset
SELECT start AS "Start (ns)", end - start AS "Duration (ns)", launch AS CorrId, grid_x AS GrdX,
       grid_y AS GrdY, grid_z AS GrdZ, block_x AS BlkX, block_y AS BlkY, block_z AS BlkZ,
       registers AS "Reg/Trd", round(static_shared / 1e6, 3) AS "StcSMem (MB)",
       round(dynamic_shared / 1e6, 3) AS "DymSMem (MB)", round(bytes / 1e6, 3) AS "Bytes (MB)",
       round(bytes * 1e3 / (end - start), 3) AS "Throughput (MB/s)",
       (SELECT label FROM ENUM_CUDA_MEM_KIND WHERE id = src) AS SrcMemKd,
       (SELECT label FROM ENUM_CUDA_MEM_KIND WHERE id = dst) AS DstMemKd,
       printf('%s (%d)', d.name, device) AS Device, context AS Ctx, NULL AS GreenCtx,
       stream AS Strm, label AS Name
FROM (SELECT process_id, start, end, launch, grid_x, grid_y, grid_z, block_x, block_y, block_z,
             registers, static_shared, dynamic_shared, NULL AS bytes, NULL AS src, NULL AS dst,
             device, stream, label
      FROM nsys_kernels
      UNION ALL
      SELECT process_id, start, end, correlationId, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
             NULL, bytes, srcKind, dstKind, deviceId, streamId, label
      FROM nsys_memory)
LEFT JOIN _cuda_device d USING (process_id, device)
LEFT JOIN _nsys_contexts USING (process_id, stream) ORDER BY start;

-- module cuda_kern_exec_trace nsys kernels: Each kernel, with its launch and its time in the queue
SELECT launch_start AS "API Start (ns)", launch_end - launch_start AS "API Dur (ns)",
       CASE WHEN start >= launch_end THEN launch_end END AS "Queue Start (ns)",
       CASE WHEN start >= launch_end THEN start - launch_end END AS "Queue Dur (ns)",
       start AS "Kernel Start (ns)", duration AS "Kernel Dur (ns)",
       max(end, launch_end) - launch_start AS "Total Dur (ns)", pid AS PID, tid AS TID,
       device AS DevId, n.name AS "API Function", grid AS GridXYZ, block AS BlockXYZ,
       label AS "Kernel Name"
FROM nsys_kernels CROSS JOIN _names n ON n.name_id = launch_name_id
WHERE launch_end IS NOT NULL ORDER BY launch_start, start;

-- module cuda_kern_exec_sum nsys kernels: Kernels: total (T), API (A), queue (Q) and kernel (K) time
SELECT pid AS PID, tid AS TID, device AS DevId, count(*) AS Count, count(q) AS QCount,
       round(avg(t), 1) AS "TAvg (ns)", round(median(t), 1) AS "TMed (ns)", min(t) AS "TMin (ns)",
       max(t) AS "TMax (ns)", round(stdev(t), 1) AS "TStdDev (ns)",
       round(avg(a), 1) AS "AAvg (ns)", round(median(a), 1) AS "AMed (ns)", min(a) AS "AMin (ns)",
       max(a) AS "AMax (ns)", round(stdev(a), 1) AS "AStdDev (ns)",
       round(avg(q), 1) AS "QAvg (ns)", round(median(q), 1) AS "QMed (ns)", min(q) AS "QMin (ns)",
       max(q) AS "QMax (ns)", ifnull(round(stdev(q), 1), 0.0) AS "QStdDev (ns)",
       round(avg(k), 1) AS "KAvg (ns)", round(median(k), 1) AS "KMed (ns)", min(k) AS "KMin (ns)",
       max(k) AS "KMax (ns)", round(stdev(k), 1) AS "KStdDev (ns)",
       n.name AS "API Name", label AS "Kernel Name"
FROM (SELECT *, max(end, launch_end) - launch_start AS t, launch_end - launch_start AS a,
             CASE WHEN start >= launch_end THEN start - launch_end END AS q, duration AS k
      FROM nsys_kernels WHERE launch_end IS NOT NULL)
CROSS JOIN _names n ON n.name_id = launch_name_id
GROUP BY pid, tid, device, n.name, label ORDER BY 6 DESC;
