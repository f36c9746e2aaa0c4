/* The recorder: a process beside the program that moves the rings' records to the log. */
#pragma once

#include "common/session.h"
#include "records.h"
#include "tracer/session/clock_reading.h"

struct recording {
	struct session *session;
	const char *session_folder;
	const char *log_path;
	const char *meeting_folder; /* for clock probes */
	const char *seen_folder;    /* gets a file for each name that --select was tried on */
	struct record_task task;
	struct clock_reading start;
	int64_t disk_room; /* at the start: see budget.h */
};

/* Records until the supervisor asks it to finish, or is gone. There is a log only if a program
 * was traced, or there is a reason to give why none was. */
void recorder_run(const struct recording *recording);

/* Completes the log of a recorder that died, with the count of what was lost. */
void recorder_salvage(const struct recording *recording);
