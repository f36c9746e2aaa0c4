/* What `trace` starts itself as: in place of a launcher, and as the wrapper of each task. */
#include <string.h>

#include "base/failure.h"
#include "cli/commands.h"
#include "common/environment.h"
#include "tracer/task/launch.h"

static int refuse(const char *name)
{
	say("`trace %s` is for trace's own use; to record a command, write `trace -- COMMAND`",
	    name);
	return EXIT_BAD_INPUT;
}

/* launch EXECUTABLE ARGV0 ARGUMENT... */
int launch_main(int argc, char *argv[])
{
	if (argc < 3 || !getenv(SESSION_VARIABLE))
		return refuse(argv[0]);
	return launch_step(argv[1], argv + 2);
}

/* task STEP_FILE -- COMMAND...
 * task --spawned RUN_FOLDER -- COMMAND...
 * task --found VARIABLE given|inherited FILE ARGV0 ARGUMENT... */
int task_main(int argc, char *argv[])
{
	if (argc > 5 && strcmp(argv[1], "--found") == 0)
		return launch_found_task(argv[2], strcmp(argv[3], "inherited") == 0, argv[4],
					 argv + 5);
	if (argc > 4 && strcmp(argv[1], "--spawned") == 0 && strcmp(argv[3], "--") == 0)
		return launch_spawned_task(argv[2], argv + 4);
	if (argc > 3 && strcmp(argv[2], "--") == 0)
		return launch_task(argv[1], argv + 3);
	return refuse(argv[0]);
}
