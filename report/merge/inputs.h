/* The files that a merge reads: finding what each is, and surveying them. */
#pragma once

#include "base/map.h"
#include "report/clock/alignment.h"
#include "report/merge/manifest.h"

struct merge_input {
	char *path;
	int64_t bytes;
	bool is_log;
	const char *converted_path; /* the report that is made of a log */
	char *problem;		    /* why it is left out, or NULL */
	int clock_input;	    /* its number in the alignment; -1 if it has no task */
};

struct merge_inputs {
	VECTOR(struct merge_input) files;
	/* What the latest survey found. */
	char *run_id;	  /* NULL if no file could be read */
	struct map tasks; /* by step and rank: the number, from 1, of the file that has it */
	struct map complete_tasks; /* the same, of those that were recorded to their end */
	struct alignment *alignment;
	int64_t report_bytes;
	int64_t events; /* at least as many as there are */
	int share_count;
	bool has_mpi;
};

enum {
	INPUTS_REFUSED = -3,
};

void inputs_list(struct merge_inputs *inputs, const text_list *paths);

/* A task that has just finished has replaced its log. Returns whether this one has. */
bool input_follow_to_report(struct merge_input *input);

/* Reads of each file what the others' places depend on, writes the manifest and fits the clocks.
 * Returns INPUTS_REFUSED for files that must not be merged with each other. */
int inputs_survey(struct merge_inputs *inputs, const char *manifest_path);

/* Whether a readable file has the task and, if that is asked for, has it to its end. */
bool inputs_have_task(struct merge_inputs *inputs, int64_t step, int64_t rank, bool complete);

/* Writes how each input's times are placed now. */
int inputs_write_clocks(const struct merge_inputs *inputs, const char *path);

/* Leaves a file out, for the latest failure. */
void input_mark_damaged(struct merge_input *input);

void inputs_free(struct merge_inputs *inputs);
