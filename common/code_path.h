/* What the collectors and the namer agree on, besides collectors/sites/records.def. */
#pragma once

#include <inttypes.h>

/* One frame in a code_path's `frames`: the number of its code_object, and the return address as
 * that file has it. Number 0 is code outside any file, with the address in the process. */
#define CODE_FRAME_PRINTED "%" PRIu32 "+%" PRIx64 " "
#define CODE_FRAME_SCANNED "%" SCNu32 "+%" SCNx64 " "

/* One call in a code_path's `python`: the key of its python_call. Its lowest bit says that the
 * interpreter's evaluator was entered for it, and runs the calls within it in the same C frame. */
#define PYTHON_KEY_PRINTED "%" PRIx64 " "
#define PYTHON_KEY_SCANNED "%" SCNx64 " "
#define PYTHON_KEY_IS_ENTRY UINT64_C(1)

enum {
	PYTHON_KEY_BITS = 52,
	PYTHON_KEY_MAX_BYTES = PYTHON_KEY_BITS / 4 + 1,
	CODE_PATH_MAX_PYTHON_CALLS = 64,
	CODE_FRAME_MAX_BYTES = 28,
	CODE_PATH_MAX_FRAMES = 128, /* so that a path fits a slot of the mailbox */
};

/* What the namer makes of a path. */
enum path_use {
	PATH_SITE,	 /* a `site` for its one frame */
	PATH_CUDA_STACK, /* a `cuda_stack` */
	PATH_CALL,	 /* a `named_path` */
};
