/* The files that a merge reads: checking them, and making reports of logs. */
#pragma once

#include "tracer/clock/alignment.h"
#include "tracer/merge/merge.h"

struct merge_input {
	char *path;
	int64_t bytes;
	const char *scratch_path; /* the report that was made of a log */
	int64_t report_bytes;
	char *problem;	 /* why it is left out, or NULL */
	int clock_input; /* its number in the alignment; -1 if it has no task */
};

struct merge_inputs {
	VECTOR(struct merge_input) files;
	char *run_id; /* NULL if no file could be read */
};

/* Fails for files that must not be merged with each other. */
int inputs_prepare(struct merge_inputs *inputs, const struct merge_request *request);

/* An alignment of the files that are not left out. */
struct alignment *inputs_align(struct merge_inputs *inputs);

const char *input_report_path(const struct merge_input *input);

void inputs_free(struct merge_inputs *inputs);
