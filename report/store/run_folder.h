/* The folder of a run, NAME.ranks. Beside the ranks' logs and reports it has, in `.run/`:
 *
 *	plan		the run's id and settings; the folder never exists without it
 *	step-N		the same for each launch, whose number is claimed by creating it
 *	seen/		an empty file for each name that --select was tried on
 *	clocks/		where the clock probes meet
 *	control/	where `trace start` and its kin reach the job
 *	started/	a file for each task that finds its step by itself
 *	running/	without an outer `trace`, a file for each task that has not ended
 */
#pragma once

#include <limits.h>

#include "base/memory.h"
#include "common/settings.h"

#define RANKS_SUFFIX ".ranks"
#define RUN_STATE "/.run"
#define RUN_PLAN RUN_STATE "/plan"
#define RUN_STEP RUN_STATE "/step-"
#define RUN_SEEN RUN_STATE "/seen"
#define RUN_CLOCKS RUN_STATE "/clocks"
#define RUN_CONTROL RUN_STATE "/control"
/* The stem of the files of the outermost `trace`'s own command. */
#define LOCAL_STEM "local"
#define PLAN_MAGIC UINT64_C(0x316e616c70637274) /* "trcplan1" */

enum {
	RUN_ID_BYTES = 288,
	LAUNCH_KEY_BYTES = 256,
	ADVICE_BYTES = 1024,
};

struct plan {
	char run_id[RUN_ID_BYTES]; /* stays first in every release; the rest lasts for one run */
	uint64_t magic;
	uint64_t bytes;
	char launch[LAUNCH_KEY_BYTES]; /* for a step that its own tasks claim */
	int32_t launcher;
	bool wraps_every_task;
	int32_t task_count;		/* as the launcher's line gives it; 0 if it does not */
	bool expects_tasks;		/* so a step, or a run, without any is a warning */
	char advice[ADVICE_BYTES];	/* why ranks may be missing and what to do; may be empty */
	char trace_words[ADVICE_BYTES]; /* the outermost `trace` and its options */
	char meeting_folder[PATH_MAX];	/* empty for the run's own `clocks/` */
	struct settings settings;
};

/* Fails, with errno, unless this build wrote the file and it is whole. */
int plan_read(const char *path, struct plan *plan);
bool plan_create(const char *path, const struct plan *plan);

/* A copy of the id of the folder's run, or NULL. `at` is as for openat(). */
char *run_folder_id(int at, const char *folder);

int run_folder_step_count(const char *folder);

/* A task's file without its suffix. The caller frees it. */
char *run_folder_stem(const char *folder, int step, int rank);

/* The path of each task's report, or of its log where there is no report. */
text_list run_folder_files(const char *folder);

bool run_files_have_log(const text_list *files);

/* A copy of the name of the report that a task's log becomes. */
char *report_path_of_log(const char *log_path);
