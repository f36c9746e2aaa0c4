/* The sources of events that `-t` names. */
#pragma once

enum source {
	SOURCE_CUDA,
	SOURCE_OPENACC,
	SOURCE_MPI,
	SOURCE_NVTX,
	SOURCE_NCCL,
	SOURCE_OSRT,
	SOURCE_OPENMP,
	SOURCE_COUNT,
};

#define SOURCE_BIT(source) (1U << (source))
