/* Makes a task's log into a report of its own. A log that was cut short, or is still growing, is
 * read the same way, so recovery is no special case. */
#pragma once

#include "report/log/failure_note.h"
#include "report/store/report.h"

/* Begins `draft` as report_begin() does, and fills it. `local_step` numbers the command of the
 * outermost `trace`. Returns 0; or LOG_UNREADABLE; or -1 if the report could not be written. */
int convert_log(int log, const struct failure_note *note, int local_step, const char *report_path,
		struct report_draft *draft);

/* The same, for a log by name and the note beside it. */
int convert_log_file(const char *log_path, int local_step, const char *report_path,
		     struct report_draft *draft);

/* The same, but it finishes the report, which has no views. */
int convert_log_for_merge(const char *log_path, int local_step, const char *report_path);

enum {
	LOG_UNREADABLE = -2,
};
