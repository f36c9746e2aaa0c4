/* A step of a run: the launcher that was caught, and the wrapper that it starts for each task.
 * The job is under way by now, so whatever cannot be traced runs untraced. */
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
#include "tracer/task/step_files.h"

/* Starts a step's plan from the run's, which speaks of the outermost command. */
static int start_plan(const char *run_folder, struct plan *plan)
{
	if (run_plan_read(run_folder, plan) < 0)
		return -1;
	plan->launch[0] = plan->advice[0] = '\0';
	plan->expects_tasks = false;
	return 0;
}

/* For the tasks of a launcher that runs in the session. */
static int plan_launch(const struct open_session *open, const struct launcher *launcher,
		       const char *choice, struct plan *plan)
{
	if (start_plan(open->session->run_folder, plan) < 0)
		return -1;
	plan->launcher = launcher_number(launcher);
	plan->wraps_every_task = true;
	inner_settings_here(open, &plan->settings);
	if (!keeps_only_totals(&open->session->task_settings))
		plan->settings.starts_later =
			session_current_bits(open->session, *session_order_bits(open->session)) &
			PAUSED_BY_ORDER;
	snprintf(plan->settings.choice, sizeof(plan->settings.choice), "%s", choice);
	return 0;
}

/* NULL if the tasks are not to be traced. --ranks may leave out the outermost command, but is meant
 * for its launches. */
static const char *choice_for_tasks(const struct session *session)
{
	return getenv(CHOICE_VARIABLE)
		       ?: (session->rank < 0 ? session->task_settings.choice : NULL);
}

static int wrap_as_step(const struct open_session *open, const struct launcher_line *line,
			const char *choice, text_list *wrapped)
{
	static struct plan plan;
	struct session *session = open->session;

	if (launcher_refusal(line->launcher))
		return fail("%s", launcher_refusal(line->launcher));
	if (plan_launch(open, line->launcher, choice, &plan) < 0)
		return -1;

	struct launch_outline outline = launcher_outline(line);

	plan.task_count = outline.task_count;
	plan.expects_tasks = outline.returns_early;
	if (outline.returns_early)
		snprintf(
			plan.advice, sizeof(plan.advice),
			"the launcher returned before its tasks had ended; run `trace merge` once they have");

	int step = step_claim(session->run_folder, &plan);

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
		const char *choice = choice_for_tasks(open.session);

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
	task->task_count = identity->task_count ?: task->plan->task_count;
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

	bool has_plan = tail && step_await_plan(path, &plan) == 0;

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
	if (start_plan(run_folder, &plan) < 0 || identify(NULL, &identity) < 0)
		program_exec_untraced(command.file, command.words.items);
	/* Hydra may give two worlds of a job the same name. */
	snprintf(plan.launch, sizeof(plan.launch), "%s", getenv(SPAWN_VARIABLE) ?: identity.launch);

	int step = step_claim(run_folder, &plan);

	if (step < 0)
		program_exec_untraced(command.file, command.words.items);
	run_task(&(struct task){.plan = &plan,
				.run_folder = run_folder,
				.step = step,
				.file = command.file,
				.command = command.words.items},
		 &identity);
}

/* A program that gives itself a rank, as MPI_Init and PyTorch's own workers do, passes it on to
 * every helper that it starts. Unlike a shell that sets a rank for its child, it has threads. */
static bool parent_has_threads(void)
{
	AUTO_FREE char *folder = format_text("/proc/%d/task", getppid());
	text_list threads = list_folder(folder);
	bool has_several = threads.count > 1;

	text_list_free(&threads);
	return has_several;
}

/* A task's script often copies the launcher's rank into another launcher's variable. */
static bool repeats_own_rank(const struct session *session, const struct task_identity *found)
{
	struct task_identity own;

	return found->rank == session->rank && launcher_identify_task(NULL, &own) &&
	       (!found->task_count || !own.task_count || found->task_count == own.task_count);
}

static bool is_new_task(const struct session *session, const char *variable, bool is_inherited,
			struct task_identity *identity)
{
	const struct launcher *launcher = launcher_by_task_variable(variable);

	if (!launcher || !launcher_identify_task(launcher, identity) ||
	    identity->launcher != launcher)
		return false;
	return identity->agent[0] ||
	       !((is_inherited && parent_has_threads()) || repeats_own_rank(session, identity));
}

/* Returns the step. */
static int join_found_launch(const struct open_session *open, const struct task_identity *identity,
			     char *const argv[], struct plan *plan)
{
	struct session *session = open->session;
	/* --ranks counts these tasks, so it does not matter if it has left out their parent. */
	const char *choice = getenv(CHOICE_VARIABLE) ?: session->task_settings.choice;

	if (plan_launch(open, identity->launcher, choice, plan) < 0)
		return -1;

	AUTO_FREE char *advice = advice_for_task(identity->launcher, argv, plan->trace_words);

	snprintf(plan->launch, sizeof(plan->launch), "%s", identity->launch);
	snprintf(plan->advice, sizeof(plan->advice), UNREACHED_TASKS "%s", advice);

	int step = step_claim_for_rank(session->run_folder, plan, identity->rank);

	if (step >= 0) {
		session_post(session, 0, FACT_LAUNCH(.step = step));
		sampler_stop_for_launch(session);
	}
	return step;
}

int launch_found_task(const char *variable, bool is_inherited, const char *file, char *const argv[])
{
	static struct plan plan;
	struct open_session open;
	struct task_identity identity;

	if (!session_join(&open) || !is_new_task(open.session, variable, is_inherited, &identity))
		program_exec_unchanged(file, argv);

	int step = join_found_launch(&open, &identity, argv, &plan);

	if (step < 0) {
		warn_of_untraced(open.session, "a launcher");
		program_exec_untraced(file, argv);
	}
	run_task(&(struct task){.plan = &plan,
				.run_folder = open.session->run_folder,
				.step = step,
				.file = file,
				.command = argv},
		 &identity);
}
