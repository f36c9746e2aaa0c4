/* Does in a wrapped task what the launcher would have done for the program itself. */
#include "base/failure.h"
#include "common/choice.h"
#include "tracer/launchers/launcher.h"
#include "tracer/launchers/multi_prog_copy.h"
#include "tracer/launchers/program_search.h"

/* Open MPI fills MPI_INFO_ENV from these. */
static void describe_to_open_mpi(char *const command[])
{
	char *arguments;
	size_t size;

	if (!getenv("OMPI_COMMAND"))
		return;

	FILE *out = must_have(open_memstream(&arguments, &size));

	for (char *const *word = command + 1; *word; word++)
		fprintf(out, "%s%s", word > command + 1 ? " " : "", *word);
	fclose(out);
	setenv("OMPI_COMMAND", base_name(command[0]), 1);
	if (command[1])
		setenv("OMPI_ARGV", must_have(arguments), 1);
	else
		unsetenv("OMPI_ARGV");
	free(arguments);
}

int launcher_task_command(enum launcher launcher, char *const words[], text_list *command)
{
	char *found = NULL;

	if (launcher == LAUNCHER_SRUN && words[0] && strcmp(words[0], MULTI_PROG_LOOKUP) == 0) {
		if (multi_prog_look_up(words + 1, command) < 0)
			return -1;
	} else {
		for (; *words; words++)
			text_list_add(command, copy_text(*words));
	}
	if (!command->count)
		return fail("the task has no program");
	if (launcher == LAUNCHER_SRUN)
		found = program_find_as_slurm(command->items[0]);
	if (launcher == LAUNCHER_OPEN_MPI) {
		describe_to_open_mpi(command->items);
		found = program_find_as_open_mpi(command->items[0]);
	}
	if (found) {
		free(command->items[0]);
		command->items[0] = found;
	}
	return 0;
}
