/* Does in a wrapped task what the launcher would have done for the program itself. */
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/choice.h"
#include "tracer/base/failure.h"
#include "tracer/launcher/launcher.h"
#include "tracer/launcher/multi_prog_copy.h"

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && !S_ISDIR(status.st_mode) && access(path, X_OK) == 0;
}

/* `folders` is a list like PATH, or NULL. */
static char *search(const char *folders, const char *name)
{
	while (folders && *(folders += strspn(folders, ":"))) {
		size_t length = strcspn(folders, ":");
		char *path = format_text("%.*s/%s", (int)length, folders, name);

		if (is_program(path))
			return path;
		free(path);
		folders += length;
	}
	return NULL;
}

static char *in_working_folder(const char *name)
{
	return strchr(name, '/') ? NULL : search(".", name);
}

/* Slurm gives the program its whole path as argv[0], and searches PATH even for bin/model. */
static char *find_as_slurm(const char *name)
{
	char folder[PATH_MAX];

	if (name[0] == '/')
		return NULL;
	if (name[0] == '.')
		return getcwd(folder, sizeof(folder)) ? format_text("%s/%s", folder, name) : NULL;
	return search(getenv("PATH"), name) ?: in_working_folder(name);
}

/* The order is --path, PATH, the working folder. */
static char *find_as_open_mpi(const char *name)
{
	if (strchr(name, '/'))
		return NULL;

	char *chosen = search(getenv("OMPI_exec_path"), name);
	AUTO_FREE char *usual = search(getenv("PATH"), name);

	return chosen || usual ? chosen : in_working_folder(name);
}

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
		found = find_as_slurm(command->items[0]);
	if (launcher == LAUNCHER_OPEN_MPI) {
		describe_to_open_mpi(command->items);
		found = find_as_open_mpi(command->items[0]);
	}
	if (found) {
		free(command->items[0]);
		command->items[0] = found;
	}
	return 0;
}
