/* What the namer's files share. */
#pragma once

#include "common/code_path.h"
#include "records.h"
#include "tracer/symbols/symbols.h"

/* A code_path, with its frames found. A place's address is a return address, and its object is
 * NULL for code outside any file. */
struct path {
	uint32_t image;
	uint64_t ticks;
	struct record_code_path asked;
	int count;
	struct place places[CODE_PATH_MAX_FRAMES];
	int python_count;
	struct record_python_call python[CODE_PATH_MAX_PYTHON_CALLS];
};

/* Writes a fact about the path's image. */
void answer(const struct path *path, struct fact fact);

/* Calls `take` at least once, as symbols_describe() does, for the call that returns to `place`. */
void describe_call(const struct path *path, struct place place, frame_taker *take, void *argument);

void answer_site(const struct path *path);
void answer_cuda_stack(const struct path *path);
void answer_call_path(const struct path *path);
