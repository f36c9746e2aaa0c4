-- The GPU part of an import; see import.sql.

-- module launch_events: Each CUDA call, with the innermost pushed range around it
CREATE TEMP TABLE launch_events (row INTEGER PRIMARY KEY, launch, range);
INSERT INTO launch_events
SELECT row, event_id, around FROM (
    SELECT row, event_id, source, enclosing(event_id, start, end, source = 'nvtx') OVER (
               PARTITION BY globalTid ORDER BY event_id ROWS UNBOUNDED PRECEDING) AS around
    FROM calls WHERE EXISTS (SELECT 1 FROM launches) AND (source = 'cuda' OR kind = 'push-pop'))
WHERE source = 'cuda';
CREATE TEMP TABLE origins (process INTEGER, correlation INTEGER, launch, range,
                           PRIMARY KEY (process, correlation)) WITHOUT ROWID;
INSERT INTO origins SELECT process, correlation, launch, range FROM launches JOIN launch_events USING (row);

-- module work: Kernels, copies, memsets and graphs
CREATE TEMP VIEW work AS SELECT event_id, row, kind FROM calls WHERE source = 'gpu';
INSERT INTO _cuda_kernel (event_id, launch, range, device, stream, graph, node, grid_x, grid_y, grid_z,
                          block_x, block_y, block_z, registers, static_shared, dynamic_shared, local)
SELECT event_id, launch, range, deviceId, streamId, nullif(graphId, 0), nullif(graphNodeId, 0), gridX,
       gridY, gridZ, blockX, blockY, blockZ, registersPerThread, staticSharedMemory,
       dynamicSharedMemory, localMemoryPerThread
FROM work CROSS JOIN CUPTI_ACTIVITY_KIND_KERNEL USING (row)
LEFT JOIN origins ON process = globalPid >> 24 AND correlation = correlationId WHERE kind = 'kernel';
INSERT INTO _cuda_copy (event_id, launch, range, device, stream, bytes, src_kind, dst_kind, src_device,
                        dst_device)
SELECT event_id, launch, range, deviceId, streamId, bytes, (srcKind + 1) % 8, (dstKind + 1) % 8,
       CASE copyKind WHEN 10 THEN srcDeviceId END, CASE copyKind WHEN 10 THEN dstDeviceId END
FROM work CROSS JOIN CUPTI_ACTIVITY_KIND_MEMCPY USING (row)
LEFT JOIN origins ON process = globalPid >> 24 AND correlation = correlationId WHERE kind = 'copy';
INSERT INTO _cuda_migration (event_id, address, bytes, src_device, dst_device, cause)
SELECT event_id, virtualAddress, bytes, CASE WHEN copyKind != 11 THEN ifnull(srcDeviceId, deviceId) END,
       CASE WHEN copyKind != 12 THEN ifnull(dstDeviceId, deviceId) END, migrationCause
FROM work CROSS JOIN CUPTI_ACTIVITY_KIND_MEMCPY USING (row) WHERE kind = 'migration';
INSERT INTO _cuda_memset (event_id, launch, range, device, stream, bytes, value)
SELECT event_id, launch, range, deviceId, streamId, bytes, value
FROM work CROSS JOIN CUPTI_ACTIVITY_KIND_MEMSET USING (row)
LEFT JOIN origins ON process = globalPid >> 24 AND correlation = correlationId WHERE kind = 'memset';
INSERT INTO _cuda_graph (event_id, launch, range, device, stream, graph)
SELECT event_id, launch, range, deviceId, streamId, graphId
FROM work CROSS JOIN CUPTI_ACTIVITY_KIND_GRAPH_TRACE USING (row)
LEFT JOIN origins ON process = globalPid >> 24 AND correlation = correlationId WHERE kind = 'graph';

-- module errors: Failed calls of the runtime; 600 only says that work is not done yet
INSERT INTO _cuda_error (event_id, code, error)
SELECT event_id, returnValue, 'CUDA error ' || returnValue
FROM calls CROSS JOIN CUPTI_ACTIVITY_KIND_RUNTIME USING (row)
WHERE source = 'cuda' AND name GLOB 'cuda*' AND returnValue NOT IN (0, 600);

-- module devices: Those that each process used
INSERT INTO _cuda_device (process_id, time, device, uuid, pci_address, name, memory_bytes,
                          compute_major, compute_minor, sm_count, clock_khz, l2_bytes, threads_per_sm,
                          blocks_per_sm, registers_per_sm, shared_per_sm, shared_reserved)
SELECT process_id, o.start, device,
       CASE WHEN substr(uuid, 1, 4) IN ('GPU-', 'MIG-') THEN '' ELSE 'GPU-' END || valid(uuid), valid(busLocation),
       valid(name), totalMemory, computeMajor, computeMinor, smCount, clockRate / 1000, l2CacheSize,
       32 * maxWarpsPerSm, maxBlocksPerSm, maxRegistersPerSm, maxShmemPerSm,
       CASE WHEN computeMajor >= 8 THEN 1024 ELSE 0 END
FROM (SELECT DISTINCT globalTid >> 24 AS process, device
      FROM (SELECT event_id, device FROM _cuda_kernel UNION ALL SELECT event_id, device FROM _cuda_copy
            UNION ALL SELECT event_id, device FROM _cuda_memset
            UNION ALL SELECT event_id, device FROM _cuda_graph) CROSS JOIN calls USING (event_id))
CROSS JOIN owners o USING (process)
LEFT JOIN TARGET_INFO_GPU ON id = ifnull(
    (SELECT gpuId FROM TARGET_INFO_CUDA_DEVICE WHERE pid = process & 0xffffff AND cudaId = device),
    (SELECT id FROM TARGET_INFO_GPU WHERE cuDevice = device));
