/* The process's GPUs: what they are, and how busy over time. */
#pragma once

#include "collectors/cuda/libraries.h"

/* From CUPTI's callback, in which the driver must not be called. */
void devices_note_context(CUcontext context);

/* Records the devices, once a context exists. It costs one load from then on. */
void devices_describe(void);

/* How many the process can see; 0 until they are described. */
int devices_count(void);

/* Records NVML's figures for each device in use. Only the timer thread calls this. */
void devices_sample(void);

/* Says why, if the process never came to use a device. */
void devices_finish(void);
