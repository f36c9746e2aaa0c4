/* The codes in the fields of common/records.def. Logs hold them, so they never change. */
#pragma once

/* The code of a note that capture was off for a part of the run. */
#define PAUSED_CODE "paused"

enum severity {
	SEVERITY_INFO,
	SEVERITY_WARNING,
	SEVERITY_ERROR,
};

enum image_end {
	IMAGE_RUNS_ON, /* an exec failed */
	IMAGE_EXITS,
	IMAGE_EXECS,
};

enum stop_reason {
	STOP_NONE,
	STOP_DURATION,
	STOP_MAX_SIZE,
	STOP_DISK_FULL,
	STOP_RECORDER_DIED,
	STOP_WRITE_FAILED,
	STOP_SNAPSHOT,
	STOP_REASONS,
};
