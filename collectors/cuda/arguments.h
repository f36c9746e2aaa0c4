/* Reads the arguments of a driver call that has returned, on behalf of the outermost call. */
#pragma once

#include "collectors/cuda/calls.h"

void arguments_read(struct call *call, struct api api, const CUpti_CallbackData *data,
		    CUresult result);

/* Whether any thread is capturing a stream into a graph. */
bool arguments_capture_is_open(void);
