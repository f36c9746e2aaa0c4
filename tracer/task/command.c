/* A `trace` that the user wrote: finds out where it stands, and runs its command from there. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/source_table.h"
#include "common/choice.h"
#include "common/executable.h"
#include "common/hash.h"
#include "common/ring.h"
#include "tracer/launchers/identity.h"
#include "tracer/launchers/launcher.h"
#include "tracer/session/installation.h"
#include "tracer/task/claim.h"
#include "tracer/task/finish.h"
#include "tracer/task/inner.h"
#include "tracer/task/program.h"
#include "tracer/task/step_files.h"
#include "tracer/task/turn.h"

#define DEFAULT_OUTPUT "report%n"

void launch_default_settings(struct settings *settings)
{
	struct open_session open;

	if (session_join(&open)) {
		inner_settings_here(&open, settings);
		settings->ranks[0] = '\0';
		return;
	}
	*settings = (struct settings){.ring_bytes = RING_DEFAULT_BYTES,
				      .system = DEFAULT_SYSTEM_SETTINGS};
	snprintf(settings->choice, sizeof(settings->choice), "%u:", DEFAULT_SOURCES);
}

static struct task task_for(const struct launch_request *request, const struct plan *plan,
			    const char *name)
{
	AUTO_FREE char *folder = format_text("%s" RANKS_SUFFIX, name);

	return (struct task){
		.plan = plan,
		.run_folder = absolute_path(folder),
		.file = request->command[0],
		.command = request->command,
		.name = name,
		.on_report = request->on_report,
	};
}

static void start_plan(const struct launch_request *request, struct plan *plan)
{
	AUTO_FREE char *trace_words = advice_own_words(request->command);

	plan->settings = request->settings;
	snprintf(plan->trace_words, sizeof(plan->trace_words), "%s", trace_words);
}

/* The command may be a launcher that we do not know. */
static void plan_outermost(const struct launch_request *request, bool is_launcher,
			   struct plan *plan)
{
	start_plan(request, plan);

	AUTO_FREE char *advice = advice_for_command(request->command, plan->trace_words);

	plan->wraps_every_task = true;
	plan->expects_tasks = !is_launcher && launcher_is_suspected(request->command);
	snprintf(plan->advice, sizeof(plan->advice), UNREACHED_TASKS "%s", advice);
}

static int run_outermost(const struct launch_request *request, const struct output_name *output,
			 bool is_launcher)
{
	static struct plan plan;
	static struct task task;
	unsigned long long id[2];

	if (session_check_limits() < 0)
		return -1;
	if (getrandom(id, sizeof(id), 0) != sizeof(id))
		return fail("cannot make an id for the run: %m");
	plan_outermost(request, is_launcher, &plan);
	snprintf(plan.run_id, sizeof(plan.run_id), "%016llx%016llx", id[0], id[1]);

	char *name = claim_name(
		&(struct claim){output, &plan, request->overwrite, false, plan.run_id, NULL});

	if (!name)
		return -1;
	task = task_for(request, &plan, name);
	task.step = -1;
	task.finish = finish_run;
	supervise(&task);
	remove_tree(task.run_folder);
	return -1;
}

/* Beside the output rather than in it, so that ranks with a name each still meet. */
static void name_meeting_folder(struct plan *plan, const struct output_name *output)
{
	AUTO_FREE char *name = output_name_numbered(output, 1);
	AUTO_FREE char *path = absolute_path(name);
	AUTO_FREE char *folder = folder_of(path);

	snprintf(plan->meeting_folder, sizeof(plan->meeting_folder), "%s/.trace-clocks-%llx",
		 folder, (unsigned long long)hash_bytes(0, plan->run_id, strlen(plan->run_id)));
}

/* Tasks that share a name are one run, even if some have called `trace` more often than others. */
static void adopt_id(struct plan *plan, const char *folder, const char *series)
{
	AUTO_FREE char *id = run_folder_id(AT_FDCWD, folder);

	if (id && has_prefix(id, series))
		snprintf(plan->run_id, sizeof(plan->run_id), "%s", id);
}

/* Each call in a task is another run. Its id tells which use of its name it is, and which turn. */
static int run_as_task(const struct launch_request *request, const struct output_name *output,
		       const struct task_identity *identity)
{
	static struct plan plan;
	static struct task task;

	if (session_check_limits() < 0)
		program_exec_untraced(request->command[0], request->command);
	start_plan(request, &plan);
	snprintf(plan.launch, sizeof(plan.launch), "%s", identity->launch);

	int turn = take_turn(identity);
	AUTO_FREE char *series = format_text("%s #", identity->launch);
	AUTO_FREE char *agent =
		identity->agent[0] ? format_text("%s-%d", identity->agent, turn) : NULL;

	for (int use = 1;;) {
		AUTO_FREE char *key = format_text("%s%d.", series, use);

		snprintf(plan.run_id, sizeof(plan.run_id), "%s%d", key, turn);
		name_meeting_folder(&plan, output);

		char *name =
			claim_name(&(struct claim){output, &plan, request->overwrite, true, key,
						   identity->launch_may_recur ? series : NULL});

		if (!name)
			return -1;
		task = task_for(request, &plan, name);
		task.rank = identity->rank;
		if (join_shared_run(&task, agent))
			break;
		/* A quicker task may be putting a later run in the folder's place. */
		if (errno != EEXIST && !(errno == ENOENT && request->overwrite))
			return fail("cannot write in %s: %m; give -o another folder",
				    task.run_folder);
		use += errno == EEXIST;
	}
	adopt_id(&plan, task.run_folder, series);
	name_meeting_folder(&plan, output);
	task.task_count = identity->task_count;
	task.finish = finish_shared_run;
	task.tells_of_absences = !output->may_differ && !plan.settings.ranks[0] &&
				 choice_selects_all(plan.settings.choice);
	supervise(&task);
	program_exec_untraced(request->command[0], request->command);
}

/* A launcher that copies each task's program to the nodes, as PALS does, leaves a `trace` without
 * its libraries. Returns unless the one on the PATH is the original. */
static void become_original(void)
{
	char found[PATH_MAX];
	struct stat copy;
	struct stat original;

	if (executable_find("trace", found) < 0 || stat(found, &original) != 0 ||
	    stat(installation_trace_path(), &copy) != 0 || copy.st_size != original.st_size ||
	    (copy.st_dev == original.st_dev && copy.st_ino == original.st_ino))
		return;

	text_list words = process_words(getpid(), "cmdline");

	if (words.count)
		execv(found, words.items);
	text_list_free(&words);
}

int launch_command(const struct launch_request *request)
{
	char executable[PATH_MAX];
	struct open_session open;
	struct output_name output;
	struct task_identity identity;

	if (installation_check() < 0) {
		become_original();
		return -1;
	}
	if (!program_exists(request->command[0]))
		return EXIT_NO_PROGRAM;
	if (session_join(&open))
		inner_run(&open, request);
	if (output_name_expand(request->output ?: DEFAULT_OUTPUT, &output) < 0)
		return -1;

	bool is_launcher = launcher_find(request->command, executable).launcher;
	bool is_task = !is_launcher && launcher_identify_task(NULL, &identity);
	int result = is_task ? run_as_task(request, &output, &identity)
			     : run_outermost(request, &output, is_launcher);

	output_name_free(&output);
	return result;
}
