/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

enum {
	EXIT_BAD_INPUT = 2,
};

/* A row of arguments.h, for every subcommand that finds iterations. */
#define ITERATION_OPTION(take)                                                                     \
	{                                                                                          \
		"iteration", 0, "MARKER", take,                                                    \
			"the range, call, function or FILE:LINE of a time step"                    \
	}

/* Prints the latest failure as one line, and returns EXIT_BAD_INPUT. */
int command_failed(void);

/* Prints a new report's warnings, and its name. */
int announce_report(const char *path);

int profile_main(int argc, char *argv[]);
int doctor_main(int argc, char *argv[]);
int merge_main(int argc, char *argv[]);
int status_main(int argc, char *argv[]);
int start_main(int argc, char *argv[]);
int stop_main(int argc, char *argv[]);
int snapshot_main(int argc, char *argv[]);
int analyze_main(int argc, char *argv[]);
int predict_main(int argc, char *argv[]);
int diff_main(int argc, char *argv[]);
int scaling_main(int argc, char *argv[]);
int sql_main(int argc, char *argv[]);
int stats_main(int argc, char *argv[]);
int view_main(int argc, char *argv[]);
int export_main(int argc, char *argv[]);

/* What `trace` starts itself as. */
int launch_main(int argc, char *argv[]);
int task_main(int argc, char *argv[]);
