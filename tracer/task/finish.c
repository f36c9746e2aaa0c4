#include "tracer/task/finish.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/scratch.h"
#include "common/session.h"
#include "report/convert/convert.h"
#include "report/log/failure_note.h"
#include "report/merge/merge.h"
#include "report/merge/messages.h"
#include "report/store/warnings.h"
#include "tracer/task/step_files.h"

enum {
	MAX_TRIES = 8,
};

static bool folder_is_ours(const struct task *task)
{
	AUTO_FREE char *id = run_folder_id(AT_FDCWD, task->run_folder);

	if (id && strcmp(id, task->plan->run_id) == 0)
		return true;
	say("warning: %s was removed or overwritten while the job ran, and its events with it",
	    task->run_folder);
	return false;
}

static bool has_something_to_tell(sqlite3 *db)
{
	int64_t has = 1;

	database_integer(
		db, &has,
		"SELECT EXISTS (SELECT 1 FROM _tasks) OR EXISTS (SELECT 1 FROM _diagnostics)");
	return has;
}

static void convert_own_log(const struct task *task)
{
	AUTO_FREE char *log = task_log_path(task);
	AUTO_FREE char *report = report_path_of_log(log);
	struct report_draft draft;

	if (!path_exists(log))
		return;

	int step = task->step < 0 ? run_folder_step_count(task->run_folder) : task->step;
	int result = convert_log_file(log, step, report, &draft);

	if (result == 0 && messages_list_sides(draft.db) < 0) {
		report_abandon(&draft);
		result = -1;
	}
	if (result == 0 && has_something_to_tell(draft.db))
		result = report_commit(&draft, report, true);
	else if (result == 0)
		report_abandon(&draft);
	if (result != 0) {
		say("warning: %s stays a log, which `trace merge` can read: %s", log,
		    failure_message());
		return;
	}
	unlink(log);
	failure_note_remove(log);
}

void finish_task(const struct task *task)
{
	if (folder_is_ours(task) && !task->plan->settings.leave_logs)
		convert_own_log(task);
}

static char *report_path_of_run(const struct task *task)
{
	AUTO_FREE char *stem = without_suffix(task->run_folder, RANKS_SUFFIX);

	return format_text("%s" REPORT_SUFFIX, stem);
}

static void say_warnings(const struct task *task, const char *report)
{
	AUTO_CLOSE sqlite3 *db = report_open(report);

	if (db)
		report_say_warnings(db, task->tells_of_absences);
}

static void announce(const struct task *task, const char *report)
{
	say("the report is %s" REPORT_SUFFIX, task->name);
	if (task->on_report)
		task->on_report(report);
}

static void announce_logs(const struct task *task)
{
	say("the logs are in %s" RANKS_SUFFIX "; `trace merge` makes the report", task->name);
}

/* One task needs no merge, so its log becomes the run's report at once. */
static int report_lone_task(const struct task *task, const char *log, const char *report)
{
	struct report_draft draft;
	int result = convert_log_file(log, 0, report, &draft);

	if (result == 0 && merge_conclude(draft.db, task->run_folder) < 0) {
		report_abandon(&draft);
		result = -1;
	}
	/* Opening the finished report would take longer than all else that a short run needs. */
	if (result == 0)
		report_say_warnings(draft.db, task->tells_of_absences);
	if (result == 0 && report_commit(&draft, report, true) == 0)
		return 0;
	return fail("cannot write %s: %s; use `trace merge` with -o in another folder", report,
		    failure_message());
}

/* The recorder of a task that was killed takes a moment to notice, and to write the rest. */
static void await_orphaned_recorders(const char *folder)
{
	text_list files = run_folder_files(folder);

	if (run_files_have_log(&files))
		usleep(SETTLE_NS / NS_PER_US);
	text_list_free(&files);
}

static void allow_interruption(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

void finish_run(const struct task *task)
{
	AUTO_FREE char *log = task_log_path(task);
	AUTO_FREE char *report = report_path_of_run(task);
	bool is_lone = !run_folder_step_count(task->run_folder);
	int result;

	if (!folder_is_ours(task))
		return;
	if (task->plan->settings.leave_logs) {
		announce_logs(task);
		return;
	}
	allow_interruption();
	if (is_lone && path_exists(log)) {
		result = report_lone_task(task, log, report);
	} else {
		convert_own_log(task);
		await_orphaned_recorders(task->run_folder);
		scratch_sweep(task->run_folder, false);
		result = merge_folder(task->run_folder, report, true);
		if (result == 0)
			say_warnings(task, report);
	}
	if (result < 0) {
		say("warning: %s", failure_message());
		return;
	}
	if (is_lone)
		remove_tree(task->run_folder);
	announce(task, report);
}

static bool leave_mark(const struct task *task, const char *kind)
{
	AUTO_FREE char *mark = task_mark_path(task->run_folder, kind, task->step, task->rank);

	return mark_leave(mark);
}

bool join_shared_run(struct task *task, const char *agent)
{
	AUTO_FREE char *agent_mark =
		agent ? format_text("%s" RUN_STARTED "/%s", task->run_folder, agent) : NULL;

	if (agent && path_exists(agent_mark)) {
		task->step = step_claim_for_rank(task->run_folder, task->plan, task->rank);
		return task->step >= 0 && leave_mark(task, RUN_RUNNING);
	}
	return leave_mark(task, RUN_STARTED) && leave_mark(task, RUN_RUNNING) &&
	       (!agent || mark_leave(agent_mark) || errno == EEXIST);
}

/* The folder of marks comes and goes with its files. */
static bool is_last_to_leave(const struct task *task)
{
	AUTO_FREE char *folder = format_text("%s" RUN_RUNNING, task->run_folder);
	AUTO_FREE char *mark =
		task_mark_path(task->run_folder, RUN_RUNNING, task->step, task->rank);

	return unlink(mark) == 0 && rmdir(folder) == 0;
}

static bool has_missed_files(const char *report, const char *folder)
{
	sqlite3 *db = report_open(report);
	bool missed = db && merge_is_outdated(db, folder);

	sqlite3_close_v2(db);
	return missed;
}

/* A task that starts after all the others have ended is the last one too. Should its merge be
 * overtaken by an earlier one, that one sees its own result to be outdated. */
void finish_shared_run(const struct task *task)
{
	AUTO_FREE char *report = report_path_of_run(task);
	AUTO_FREE char *running = format_text("%s" RUN_RUNNING, task->run_folder);

	finish_task(task);
	if (!is_last_to_leave(task))
		return;
	rmdir(task->plan->meeting_folder);
	if (task->plan->settings.leave_logs) {
		announce_logs(task);
		return;
	}
	for (int tries = 0; tries < MAX_TRIES; tries++) {
		int result = merge_folder(task->run_folder, report, true);

		/* A later task may have merged since the files were listed. */
		if (result == MERGE_WOULD_LOSE && tries + 1 < MAX_TRIES)
			continue;
		if (result < 0) {
			say("warning: %s", failure_message());
			return;
		}
		if (path_exists(running))
			return;
		if (!has_missed_files(report, task->run_folder))
			break;
	}
	say_warnings(task, report);
	announce(task, report);
}
