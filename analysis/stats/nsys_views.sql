-- Temporary views for the reports of nsys.sql.

-- module current_report: Its name, with its arguments
CREATE TEMP TABLE current_report AS SELECT '' AS name;

-- module nsys_totals: A row for each name of a host's call or range. `part` is its style or family
CREATE TEMP VIEW nsys_totals AS
SELECT source, CASE source WHEN 'nvtx' THEN ifnull(domain, '') || ':' || name ELSE name END AS label,
       CASE kind WHEN 'push-pop' THEN 'PushPop' WHEN 'start-end' THEN 'StartEnd' ELSE family END
           AS part,
       sum(total_ns) AS ns, sum(events) AS count,
       round(1.0 * sum(total_ns) / sum(events), 1) AS "Avg (ns)",
       round(median_ns(name_id), 1) AS "Med (ns)", min(min_ns) AS "Min (ns)",
       max(max_ns) AS "Max (ns)", round(stddev_ns(name_id), 1) AS "StdDev (ns)"
FROM nsys_sums CROSS JOIN _names USING (name_id)
LEFT JOIN (SELECT name_id, family FROM _nsys_names) USING (name_id)
GROUP BY 1, 2, 3;

-- module nsys_kernels: The chosen kernels, named as the report's arguments say
CREATE TEMP VIEW nsys_kernels AS
SELECT k.*, e.process_id, e.pid, e.tid, e.start, e.end, e.duration, l.start AS launch_start,
       l.start + l.duration AS launch_end, l.name_id AS launch_name_id,
       printf('%4d %4d %4d', grid_x, grid_y, grid_z) AS grid,
       printf('%4d %4d %4d', block_x, block_y, block_z) AS block,
       ifnull(CASE WHEN n.has_range
                   THEN (SELECT name || '/' FROM _event_name WHERE event_id = k.range) END, '')
           || n.label AS label
FROM _cuda_kernel k
CROSS JOIN _gpu_event e ON e.event_id = k.event_id
CROSS JOIN (SELECT symbol, r.name GLOB '*:nvtx-name*' AS has_range,
                   CASE WHEN r.name GLOB '*:base*' THEN base
                        WHEN r.name GLOB '*:mangled*' THEN symbol ELSE k.name END AS label
            FROM _kernel_names k, current_report r GROUP BY symbol) n
        ON n.symbol = ifnull(e.symbol, e.name)
LEFT JOIN _events l ON l.event_id = k.launch
WHERE selected(e.process_id, e.start, e.end, l.start);

-- module nsys_memory: The chosen copies and memsets
CREATE TEMP VIEW nsys_memory AS
SELECT * FROM (
    SELECT process_id, start, end, deviceId, contextId, streamId, correlationId, bytes, srcKind,
           dstKind, '[CUDA memcpy ' || o.label || ']' AS label
    FROM CUPTI_ACTIVITY_KIND_MEMCPY CROSS JOIN ENUM_CUDA_MEMCPY_OPER o ON o.id = copyKind
    UNION ALL
    SELECT process_id, start, end, deviceId, contextId, streamId, correlationId, bytes, memKind,
           NULL, '[CUDA memset]'
    FROM CUPTI_ACTIVITY_KIND_MEMSET)
WHERE selected(process_id, start, end, (SELECT start FROM _events WHERE event_id = correlationId));

-- module nsys_device_sums: As nsys_totals, for a GPU's work
CREATE TEMP VIEW nsys_device_sums AS
SELECT label, part, sum(ns) AS ns, count(*) AS count, round(avg(ns), 1) AS "Avg (ns)",
       round(median(ns), 1) AS "Med (ns)", min(ns) AS "Min (ns)", max(ns) AS "Max (ns)",
       round(stdev(ns), 1) AS "StdDev (ns)"
FROM (SELECT label, 'CUDA_KERNEL' AS part, duration AS ns FROM nsys_kernels
      UNION ALL SELECT label, 'MEMORY_OPER', end - start FROM nsys_memory)
GROUP BY label, part;

-- module nsys_ranges: The chosen ranges that end on their own thread, or else with the last one
CREATE TEMP VIEW nsys_ranges AS
SELECT event_id, process_id, pid, tid, start,
       ifnull(end, max(ifnull(end, start)) OVER ()) AS end,
       CASE kind WHEN 'push-pop' THEN 'PushPop' ELSE 'StartEnd' END AS style, name,
       ifnull(domain, '') || ':' || name AS label
FROM nvtx_ranges WHERE selected(process_id, start, end) AND ifnull(end_tid, tid) = tid;

-- module nsys_tree: The same, nested. Start/end ranges have no place in nvtx_pushpop_trace
CREATE TEMP VIEW nsys_tree AS
WITH RECURSIVE nested AS (
    -- Without the cast, SQLite makes no index on `parent`.
    SELECT *, CAST(enclosing(event_id, start, end, 1) OVER (
                  PARTITION BY process_id, tid ORDER BY start, end DESC, event_id
                  ROWS UNBOUNDED PRECEDING) AS INTEGER) AS parent
    FROM nsys_ranges
    WHERE style = 'PushPop' OR (SELECT name FROM current_report) != 'nvtx_pushpop_trace'
), tree AS (
    SELECT *, 0 AS level, ':' || event_id AS stack FROM nested WHERE parent IS NULL
    UNION ALL
    SELECT n.*, level + 1, stack || ':' || n.event_id FROM tree t JOIN nested n ON n.parent = t.event_id
)
SELECT * FROM tree;
