#include "tracer/task/step_files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"

enum {
	/* For a step's file that another task is still writing. */
	READ_TRIES = 200,
	READ_PAUSE_US = 10 * 1000,
	MARK_TRIES = 8,
};

char *step_path(const char *run_folder, int step)
{
	return format_text("%s" RUN_STEP "%d", run_folder, step);
}

int run_plan_read(const char *run_folder, struct plan *plan)
{
	AUTO_FREE char *path = format_text("%s" RUN_PLAN, run_folder);

	return plan_read(path, plan);
}

int step_await_plan(const char *path, struct plan *plan)
{
	for (int tries = 1; plan_read(path, plan) < 0; tries++) {
		if (tries == READ_TRIES || errno == EPROTO)
			return -1;
		usleep(READ_PAUSE_US);
	}
	return 0;
}

static int claim_from(const char *run_folder, const struct plan *plan, int first)
{
	static struct plan other;

	for (int step = first;; step++) {
		AUTO_FREE char *path = step_path(run_folder, step);

		if (plan_create(path, plan))
			return step;
		if (errno != EEXIST)
			return fail("cannot write %s: %m", path);
		if (plan->launch[0] && step_await_plan(path, &other) == 0 &&
		    strcmp(other.launch, plan->launch) == 0)
			return step;
	}
}

int step_claim(const char *run_folder, const struct plan *plan)
{
	return claim_from(run_folder, plan, 0);
}

int step_claim_for_rank(const char *run_folder, const struct plan *plan, int rank)
{
	for (int step = 0; (step = claim_from(run_folder, plan, step)) >= 0; step++) {
		AUTO_FREE char *mark = task_mark_path(run_folder, RUN_STARTED, step, rank);

		if (mark_leave(mark))
			return step;
		if (errno != EEXIST)
			return fail("cannot write %s: %m", mark);
	}
	return -1;
}

char *task_mark_path(const char *run_folder, const char *kind, int step, int rank)
{
	return format_text("%s%s/%d-%d", run_folder, kind, step, rank);
}

bool mark_leave(const char *path)
{
	AUTO_FREE char *folder = folder_of(path);

	for (int tries = 0; tries < MARK_TRIES; tries++) {
		if (create_file(path, "", 0))
			return true;
		if (errno != ENOENT || (mkdir(folder, 0777) != 0 && errno != EEXIST))
			break;
	}
	return false;
}
