/* Follows a program into system() and popen(). The C library starts their shell without a call
 * that we could see, in the program's environment, where our share may be gone. Changing that is
 * not safe beside other threads, so the shell is told to set our share and start itself again. */
#include <dlfcn.h>
#include <errno.h>
#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collectors/core/process.h"

enum {
	ARGUMENT_MAX_BYTES = 128 * 1024, /* of Linux's exec */
};

static void put_quoted(FILE *line, const char *text)
{
	fputs(" '", line);
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\''", line);
		else
			fputc(*text, line);
	}
	fputc('\'', line);
}

/* Whether the environment lacks this entry, which is of our share. */
static bool is_missing(const char *entry)
{
	const char *value = environment_value(environ, entry);

	return environment_value(program.environment.entries, entry) &&
	       (!value || strcmp(value, strchr(entry, '=') + 1) != 0);
}

static char *line_for(const char *command, char *const entries[])
{
	char *text = NULL;
	size_t bytes = 0;
	FILE *line = NULL;

	for (; *entries; entries++) {
		if (!is_missing(*entries))
			continue;
		if (!line && (line = open_memstream(&text, &bytes)))
			fputs("export", line);
		if (line)
			put_quoted(line, *entries);
	}
	if (!line)
		return NULL;
	fputs("; exec " _PATH_BSHELL " -c --", line);
	put_quoted(line, command);
	fputs(" sh", line);
	if (fclose(line) == 0 && bytes < ARGUMENT_MAX_BYTES)
		return text;
	free(text);
	trace_core_note(
		SEVERITY_WARNING, "shell-untraced", RECORD_NULL,
		"a command of system() or popen() ran untraced, since the program had changed "
		"its environment and the command is too long to put that right");
	return NULL;
}

/* The command to run in place of this one, or NULL if it will do as it is. */
static char *traced_command(const char *command)
{
	if (!command || !program.session || atomic_load(&program.session->finished))
		return NULL;

	int saved_errno = errno;
	struct environment_size size = environment_measure(environ, &program.environment);
	char **entries = malloc(size.entries * sizeof(*entries) + size.bytes);
	char *line = NULL;

	if (entries) {
		environment_rewrite(environ, &program.environment, entries,
				    (char *)(entries + size.entries));
		line = line_for(command, entries);
	}
	free(entries);
	errno = saved_errno;
	return line;
}

static void free_line(char *const *line)
{
	int saved_errno = errno;

	free(*line);
	errno = saved_errno;
}

static int (*next_system)(const char *command);
static FILE *(*next_popen)(const char *command, const char *modes);

/* Early, because dlsym() would clear the program's dlerror(). */
__attribute__((constructor)) static void find_next(void)
{
	*(void **)&next_system = dlsym(RTLD_NEXT, "system");
	*(void **)&next_popen = dlsym(RTLD_NEXT, "popen");
}

EXPORTED int system(const char *command)
{
	__attribute__((cleanup(free_line))) char *line = traced_command(command);

	if (!next_system)
		find_next();
	return next_system(line ? line : command);
}

EXPORTED FILE *popen(const char *command, const char *modes)
{
	__attribute__((cleanup(free_line))) char *line = traced_command(command);

	if (!next_popen)
		find_next();
	return next_popen(line ? line : command, modes);
}
