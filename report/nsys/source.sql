-- The tables of an export that are read, each with the columns that are. source.c makes a temporary
-- view of the same name for each: empty if the export lacks the table, NULL for a column it lacks.

-- module StringIds: texts
id value
-- module META_DATA_CAPTURE: the command and its environment
name value
-- module META_DATA_EXPORT: how times were shifted
name value
-- module EXPORT_META_DATA: the same, up to nsys 2023
name value
-- module TARGET_INFO_SYSTEM_ENV: the host's name, and up to nsys 2023 the environment
name value
-- module TARGET_INFO_SESSION_START_TIME: time 0
utcEpochNs systemClockNs
-- module DIAGNOSTIC_EVENT: what nsys said
severity text
-- module PROCESSES: also those that were not traced
globalPid name
-- module ThreadNames: likewise
globalTid nameId
-- module NVTX_EVENTS: ranges, marks and names
start end eventType category color text globalTid endGlobalTid textId domainId uint64Value
int64Value doubleValue uint32Value int32Value floatValue jsonText jsonTextId binaryData
-- module OSRT_API: calls of the C library
start end eventClass globalTid nameId
-- module MPI_RANKS: in MPI_COMM_WORLD
globalTid rank
-- module MPI_COMMUNICATORS: a duplicate has only its handles
rank timestamp commHandle parentHandle localRank size groupRoot groupRootUid commUid
-- module MPI_P2P_EVENTS: MPI_Sendrecv has a row for each half, or one if they are alike
start end globalTid textId commHandle commUid tag remoteRank size requestHandle
-- module MPI_COLLECTIVES_EVENTS: collectives
start end globalTid textId commHandle commUid rootRank size recvSize requestHandle
-- module MPI_START_WAIT_EVENTS: a row for each request that a call started or completed
start end globalTid textId requestHandle
-- module MPI_OTHER_EVENTS: calls without arguments
start end globalTid textId
-- module CUPTI_ACTIVITY_KIND_RUNTIME: CUDA calls
start end eventClass globalTid correlationId nameId returnValue
-- module CUPTI_ACTIVITY_KIND_KERNEL: kernels
start end deviceId streamId correlationId globalPid demangledName mangledName registersPerThread
gridX gridY gridZ blockX blockY blockZ staticSharedMemory dynamicSharedMemory localMemoryPerThread
graphNodeId graphId
-- module CUPTI_ACTIVITY_KIND_MEMCPY: copies, and migrations of unified memory
start end deviceId streamId correlationId globalPid bytes copyKind srcKind dstKind srcDeviceId
dstDeviceId migrationCause virtualAddress
-- module CUPTI_ACTIVITY_KIND_MEMSET: memsets
start end deviceId streamId correlationId globalPid value bytes
-- module CUPTI_ACTIVITY_KIND_GRAPH_TRACE: graphs that were traced as a whole
start end deviceId streamId correlationId globalPid graphId
-- module TARGET_INFO_GPU: the host's GPUs
id cuDevice name busLocation l2CacheSize totalMemory clockRate smCount uuid maxShmemPerSm
maxRegistersPerSm maxWarpsPerSm maxBlocksPerSm computeMajor computeMinor
-- module TARGET_INFO_CUDA_DEVICE: how each process numbers them
gpuId cudaId pid
-- module CUPTI_ACTIVITY_KIND_OPENACC_OTHER: constructs
start end nameId globalTid eventKind DeviceType lineNo srcFile funcName
-- module CUPTI_ACTIVITY_KIND_OPENACC_DATA: transfers
start end nameId globalTid eventKind DeviceType lineNo srcFile funcName bytes varName
-- module CUPTI_ACTIVITY_KIND_OPENACC_LAUNCH: launches
start end nameId globalTid eventKind DeviceType lineNo srcFile funcName numGangs numWorkers
vectorLength kernelName
