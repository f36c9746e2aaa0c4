/* The options of `trace profile`. */
#pragma once

#include "tracer/task/launch.h"

struct profile {
	struct launch_request request;
	bool dry_run;
	bool prints_stats;

	/* What the choice is made of, once all options are known. */
	uint32_t sources;
	bool has_sources;
	bool sources_are_from_file;
	VECTOR(const char *) selections;

	text_list file_words; /* of --command-file; other members point into them */
};

/* Changes `profile->request`, which holds the defaults. */
int profile_read_options(struct profile *profile, int argc, char *argv[]);
