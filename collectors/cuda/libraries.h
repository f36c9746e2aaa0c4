/* CUPTI and the CUDA driver, as the collector calls them. It is linked to neither. */
#pragma once

#include <cupti.h>

#include "common/symbols.h"

#define CUPTI_FUNCTIONS(X)                                                                         \
	X(cuptiSubscribe)                                                                          \
	X(cuptiUnsubscribe)                                                                        \
	X(cuptiEnableCallback)                                                                     \
	X(cuptiGetCallbackName)                                                                    \
	X(cuptiGetResultString)                                                                    \
	X(cuptiGetTimestamp)                                                                       \
	X(cuptiGetContextId)                                                                       \
	X(cuptiGetGraphNodeId)                                                                     \
	X(cuptiGetDeviceId)                                                                        \
	X(cuptiGetStreamIdEx)                                                                      \
	X(cuptiActivityRegisterCallbacks)                                                          \
	X(cuptiActivityEnable)                                                                     \
	X(cuptiActivityDisable)                                                                    \
	X(cuptiActivityFlushAll)                                                                   \
	X(cuptiActivityGetNextRecord)                                                              \
	X(cuptiActivityGetNumDroppedRecords)                                                       \
	X(cuptiActivityConfigureUnifiedMemoryCounter)

#define DRIVER_FUNCTIONS(X)                                                                        \
	X(cuDriverGetVersion)                                                                      \
	X(cuGetErrorName)                                                                          \
	X(cuDeviceGetCount)                                                                        \
	X(cuDeviceGetAttribute)                                                                    \
	X(cuDeviceGetName)                                                                         \
	X(cuDeviceGetPCIBusId)                                                                     \
	X(cuDeviceTotalMem)                                                                        \
	X(cuCtxGetDevice)                                                                          \
	X(cuFuncGetAttribute)                                                                      \
	X(cuMemGetInfo)                                                                            \
	X(cuPointerGetAttributes)                                                                  \
	X(cuStreamSynchronize)

extern struct cupti_functions {
	CUPTI_FUNCTIONS(SYMBOL_DECLARE)
} cupti;

extern struct driver_functions {
	DRIVER_FUNCTIONS(SYMBOL_DECLARE)
	SYMBOL_DECLARE(cuKernelGetAttribute) /* NULL before CUDA 12 */
	/* They differ for a MIG instance. The second is NULL before CUDA 11.4. */
	CUresult (*gpu_uuid)(CUuuid *uuid, CUdevice device);
	CUresult (*instance_uuid)(CUuuid *uuid, CUdevice device);
} driver;

/* Fills both tables, or says in the report why it cannot. */
bool libraries_load(void);

/* Words a result of CUPTI's. */
const char *cupti_result_name(CUptiResult result);
