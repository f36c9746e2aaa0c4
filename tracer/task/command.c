/* A `trace` that the user wrote: finds out where it stands, and runs its command from there. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/source_table.h"
#include "common/choice.h"
#include "common/hash.h"
#include "common/ring.h"
#include "tracer/launchers/launcher.h"
#include "tracer/session/installation.h"
#include "tracer/task/claim.h"
#include "tracer/task/finish.h"
#include "tracer/task/inner.h"
#include "tracer/task/program.h"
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

static int run_outermost(const struct launch_request *request, const struct output_name *output)
{
	static struct plan plan;
	static struct task task;
	unsigned long long id[2];

	if (session_check_limits() < 0)
		return -1;
	if (getrandom(id, sizeof(id), 0) != sizeof(id))
		return fail("cannot make an id for the run: %m");
	plan.settings = request->settings;
	snprintf(plan.run_id, sizeof(plan.run_id), "%016llx%016llx", id[0], id[1]);

	char *name =
		claim_name(&(struct claim){output, &plan, request->overwrite, false, plan.run_id});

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
static void adopt_id(struct plan *plan, const char *folder, const char *key)
{
	AUTO_FREE char *id = run_folder_id(AT_FDCWD, folder);

	if (id && has_prefix(id, key))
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
	plan.settings = request->settings;
	for (int use = 1, turn = take_turn(identity);; use++) {
		AUTO_FREE char *key = format_text("%s #%d.", identity->launch, use);

		snprintf(plan.run_id, sizeof(plan.run_id), "%s%d", key, turn);
		name_meeting_folder(&plan, output);

		char *name =
			claim_name(&(struct claim){output, &plan, request->overwrite, true, key});

		if (!name)
			return -1;
		task = task_for(request, &plan, name);
		adopt_id(&plan, task.run_folder, key);
		name_meeting_folder(&plan, output);
		task.rank = identity->rank;
		task.task_count = identity->task_count;
		task.finish = finish_shared_run;
		if (join_shared_run(&task))
			break;
		if (errno != EEXIST)
			return fail("cannot write in %s: %m; give -o another folder",
				    task.run_folder);
	}
	supervise(&task);
	program_exec_untraced(request->command[0], request->command);
}

int launch_command(const struct launch_request *request)
{
	char executable[PATH_MAX];
	struct open_session open;
	struct output_name output;
	struct task_identity identity;

	if (installation_check() < 0)
		return -1;
	if (!program_exists(request->command[0]))
		return EXIT_NO_PROGRAM;
	if (session_join(&open))
		inner_run(&open, request);
	if (output_name_expand(request->output ?: DEFAULT_OUTPUT, &output) < 0)
		return -1;

	bool is_task = !launcher_find(request->command, executable).launcher &&
		       launcher_identify_task(NULL, &identity);
	int result = is_task ? run_as_task(request, &output, &identity)
			     : run_outermost(request, &output);

	output_name_free(&output);
	return result;
}
