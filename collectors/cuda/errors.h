/* Failed calls: their error, the limit that they went past, and after a fault on the GPU the
 * launches that could have caused it. All of this runs on the calling thread. */
#pragma once

#include "collectors/cuda/calls.h"

/* The code's name in the driver's API or the runtime's. */
const char *errors_name(int code, bool is_driver);

__attribute__((cold)) void errors_record(const struct call *call, int code);

/* Names the suspects, if the code is the process's first sign of a fault. */
void errors_check_fault(const struct call *call, int code, const char *error);

__attribute__((cold)) void errors_explain_launch(const struct call *call, CUresult result,
						 CUfunction function, const CUlaunchConfig *config);
__attribute__((cold)) void errors_explain_allocation(const struct call *call, size_t bytes);

/* Whether it is device code that causes this error. */
bool errors_is_fault(int code);
