#include "tracer/launchers/program_check.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/choice.h"
#include "tracer/launchers/launcher.h"
#include "tracer/launchers/program_search.h"
#include "tracer/launchers/slurm.h"

enum {
	SCRIPT_HEAD_BYTES = 16 * 1024,
};

/* Gives the start of a script, or "" for any other file. */
static void read_script_head(const char *path, char head[SCRIPT_HEAD_BYTES])
{
	FILE *file = fopen(path, "re");
	size_t count = file ? fread(head, 1, SCRIPT_HEAD_BYTES - 1, file) : 0;

	head[count >= 2 && memcmp(head, "#!", 2) == 0 ? count : 0] = '\0';
	if (file)
		fclose(file);
}

static void check_interpreter(struct complaints *complaints, const char *name, const char *head)
{
	const char *start = head + 2 + strspn(head + 2, " \t");
	AUTO_FREE char *interpreter = must_have(strndup(start, strcspn(start, " \t\n")));

	if (head[strcspn(head, "\r\n")] == '\r')
		complaints_fault(complaints,
				 "the script %s has Windows line ends; run `dos2unix %s`", name,
				 name);
	else if (!program_is_runnable(interpreter))
		complaints_fault(complaints, "the script %s needs %s, which is missing", name,
				 interpreter);
}

/* A path that could be run, or NULL after saying why there is none. */
static char *locate(struct complaints *complaints, const char *name)
{
	char *path = slurm_find_program(name);
	int folder_length = (int)(base_name(complaints->path) - complaints->path);
	struct stat status;

	if (program_is_runnable(path))
		return path;
	free(path);
	path = format_text("%.*s%s", folder_length, complaints->path, name);
	if (name[0] != '/' && program_is_runnable(path)) {
		complaints_note(complaints, "%s is found only if the tasks run in %.*s", name,
				folder_length, complaints->path);
		return path;
	}
	free(path);
	if (stat(name, &status) == 0 && S_ISDIR(status.st_mode))
		complaints_fault(complaints, "%s is a folder, not a program", name);
	else if (access(name, F_OK) == 0)
		complaints_fault(complaints, "%s is not executable; run `chmod +x %s`", name, name);
	else if (strchr(name, '='))
		complaints_fault(complaints,
				 "no shell reads the line, so %s is taken for the program; "
				 "put /usr/bin/env before it",
				 name);
	else if (strchr(name, '/'))
		complaints_fault(complaints, "the program %s is missing", name);
	else
		complaints_fault(complaints,
				 "the program '%s' is missing: it is neither on the PATH nor "
				 "in the working folder",
				 name);
	return NULL;
}

/* A tool's options are unknown, so this is the first path that cannot be the value of one. */
static char *const *program_after_tool(char *const command[])
{
	for (char *const *word = command + 1; *word; word++) {
		bool may_be_value =
			word[-1][0] == '-' && !strchr(word[-1], '=') && strcmp(word[-1], "--") != 0;
		bool is_path = strchr(*word, '/') && **word != '-' && !strchr(*word, '=');

		if (is_path && (!may_be_value || program_is_runnable(*word)))
			return word;
		/* A program by its name alone has arguments of its own, which may be any path. */
		if (!is_path && **word != '-') {
			AUTO_FREE char *path = slurm_find_program(*word);

			if (program_is_runnable(path))
				return word;
		}
	}
	return NULL;
}

/* Whether a line of the script, such as `exec "$@"`, runs the script's arguments. */
static bool runs_arguments(char *head)
{
	char *rest;

	for (char *line = strtok_r(head, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		line += strspn(line, " \t");
		if (strncmp(line, "exec ", strlen("exec ")) == 0)
			line += strlen("exec ");
		line += strspn(line, " \"");
		if (strncmp(line, "$@", 2) == 0 || strncmp(line, "$*", 2) == 0)
			return true;
	}
	return false;
}

void program_check_command(struct complaints *complaints, char *const command[])
{
	static const char tools[] = "trace nsys ncu env numactl taskset valgrind";

	while (command && *command) {
		AUTO_FREE char *path = locate(complaints, *command);
		char head[SCRIPT_HEAD_BYTES] = "";

		if (path)
			read_script_head(path, head);
		if (*head)
			check_interpreter(complaints, *command, head);
		if (names_include(tools, base_name(*command)))
			command = program_after_tool(command);
		else
			command = runs_arguments(head) && command[1] && command[1][0] != '-'
					  ? command + 1
					  : NULL;
	}
}
