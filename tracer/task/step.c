/* A step of a run: the launcher that was caught, and the wrapper that it starts for each task.
 * The job is under way by now, so whatever cannot be traced runs untraced. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "common/choice.h"
#include "common/codes.h"
#include "records.h"
#include "tracer/launchers/launcher.h"
#include "tracer/session/installation.h"
#include "tracer/session/sampler_control.h"
#include "tracer/task/finish.h"
#include "tracer/task/inner.h"
#include "tracer/task/program.h"

enum {
	/* For a step's file that another task is still writing. */
	READ_TRIES = 200,
	READ_PAUSE_US = 10 * 1000,
};

static char *step_path(const char *run_folder, int step)
{
	return format_text("%s" RUN_STEP "%d", run_folder, step);
}

static int read_runs_plan(const char *run_folder, struct plan *plan)
{
	AUTO_FREE char *path = format_text("%s" RUN_PLAN, run_folder);

	return plan_read(path, plan);
}

static int await_plan(const char *path, struct plan *plan)
{
	for (int tries = 1; plan_read(path, plan) < 0; tries++) {
		if (tries == READ_TRIES || errno == EPROTO)
			return -1;
		usleep(READ_PAUSE_US);
	}
	return 0;
}

/* Takes the next number or, for a plan that names its launch, finds the one it has been given. */
static int claim_step(const char *run_folder, const struct plan *plan)
{
	static struct plan other;

	for (int step = 0;; step++) {
		AUTO_FREE char *path = step_path(run_folder, step);

		if (plan_create(path, plan))
			return step;
		if (errno != EEXIST)
			return fail("cannot write %s: %m", path);
		if (plan->launch[0] && await_plan(path, &other) == 0 &&
		    strcmp(other.launch, plan->launch) == 0)
			return step;
	}
}

static int wrap_as_step(const struct open_session *open, const struct launcher_line *line,
			const char *choice, text_list *wrapped)
{
	static struct plan plan;
	struct session *session = open->session;

	if (launcher_refusal(line->launcher))
		return fail("%s", launcher_refusal(line->launcher));
	if (read_runs_plan(session->run_folder, &plan) < 0)
		return -1;
	plan.launcher = launcher_number(line->launcher);
	plan.wraps_every_task = true;
	inner_settings_here(open, &plan.settings);
	snprintf(plan.settings.choice, sizeof(plan.settings.choice), "%s", choice);

	int step = claim_step(session->run_folder, &plan);

	if (step < 0)
		return -1;

	AUTO_FREE char *path = step_path(session->run_folder, step);

	session_post(session, 0, FACT_LAUNCH(.step = step));
	session_note_launcher(open);
	sampler_stop_for_launch(session);
	return launcher_wrap(line, (char *[]){session->trace_path, "task", path, "--", NULL}, path,
			     wrapped);
}

static void warn_of_untraced(struct session *session, const char *launcher)
{
	AUTO_FREE char *message =
		format_text("the tasks of %s are not traced: %s", launcher, failure_message());

	say("warning: %s", message);
	session_post(session, 0,
		     FACT_NOTE(.severity = SEVERITY_WARNING, .source = EVERY_SOURCE,
			       .lost = RECORD_NULL, .code = "launch-not-wrapped",
			       .message = message));
}

int launch_step(const char *executable, char *const argv[])
{
	struct launcher_line line = launcher_line_of(executable, argv);
	struct open_session open;
	text_list wrapped = {0};

	if (session_join(&open) && launcher_starts_tasks(&line)) {
		/* --ranks may leave out the outermost command, but is meant for its launches. */
		const char *choice =
			getenv(CHOICE_VARIABLE)
				?: (open.session->rank < 0 ? open.session->task_settings.choice
							   : NULL);

		if (choice && wrap_as_step(&open, &line, choice, &wrapped) < 0)
			warn_of_untraced(open.session, base_name(argv[0]));
	}
	environ = environment_untraced();
	execv(executable, wrapped.count ? wrapped.items : argv);
	say("cannot run %s: %m", executable);
	return EXIT_NO_PROGRAM;
}

static _Noreturn void run_task(struct task *task, const struct task_identity *identity)
{
	task->rank = identity->rank;
	task->task_count = identity->task_count;
	task->finish = finish_task;
	if (installation_check() == 0)
		supervise(task);
	program_exec_untraced(task->file, task->command);
}

static int identify(const struct launcher *launcher, struct task_identity *identity)
{
	if (launcher_identify_task(launcher, identity))
		return 0;
	return fail("the launcher did not tell it its rank");
}

static const struct launcher *launcher_of_this_task(void)
{
	struct task_identity identity;

	launcher_identify_task(NULL, &identity);
	return identity.launcher;
}

int launch_task(const char *path, char *const words[])
{
	static struct plan plan;
	static struct task_command command;
	const char *tail = strstr(path, RUN_STEP);
	struct task_identity identity;

	/* The run's own folder may lie below another's. */
	for (const char *later = tail; later; later = strstr(later + 1, RUN_STEP))
		tail = later;

	bool has_plan = tail && await_plan(path, &plan) == 0;

	const struct launcher *launcher =
		has_plan ? launcher_by_number(plan.launcher) : launcher_of_this_task();

	if (!has_plan)
		fail("this host cannot read %s; give -o a folder that all hosts share", path);
	if (launcher_task_command(launcher, words, &command) < 0) {
		say("%s", failure_message());
		return EXIT_NO_PROGRAM;
	}
	if (!program_exists(command.file))
		return EXIT_NO_PROGRAM;
	if (!has_plan || identify(launcher, &identity) < 0)
		program_exec_untraced(command.file, command.words.items);
	run_task(&(struct task){.plan = &plan,
				.run_folder = must_have(strndup(path, (size_t)(tail - path))),
				.step = (int)strtol(tail + strlen(RUN_STEP), NULL, 10),
				.file = command.file,
				.command = command.words.items},
		 &identity);
}

int launch_spawned_task(const char *run_folder, char *const words[])
{
	static struct plan plan;
	static struct task_command command;
	struct task_identity identity;

	if (launcher_task_command(launcher_of_this_task(), words, &command) < 0 ||
	    !program_exists(command.file))
		return EXIT_NO_PROGRAM;
	if (read_runs_plan(run_folder, &plan) < 0 || identify(NULL, &identity) < 0)
		program_exec_untraced(command.file, command.words.items);
	/* Hydra may give two worlds of a job the same name. */
	snprintf(plan.launch, sizeof(plan.launch), "%s", getenv(SPAWN_VARIABLE) ?: identity.launch);

	int step = claim_step(run_folder, &plan);

	if (step < 0)
		program_exec_untraced(command.file, command.words.items);
	run_task(&(struct task){.plan = &plan,
				.run_folder = run_folder,
				.step = step,
				.file = command.file,
				.command = command.words.items},
		 &identity);
}
