/* Names our tool when Kokkos asks getenv() for one.
 *
 * No variable can be set beforehand. Releases before 3.7 read only the old one; later ones warn of
 * that, and abort if it differs from the new one, which a script may yet set.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "collectors/core/intercept.h"
#include "common/environment.h"

#define OLD_VARIABLE "KOKKOS_PROFILE_LIBRARY"
#define NEW_VARIABLE "KOKKOS_TOOLS_LIBS"

static char *(*targets[1])(const char *name);

/* The name is a constant of Kokkos's, so its other constants are near. */
static bool knows_new_variable(const char *name)
{
	struct object kokkos = object_at(name);
	const Elf64_Phdr *constants = object_segment(&kokkos, PT_LOAD, (uintptr_t)name);

	return !constants || memmem(address_pointer(kokkos.base + constants->p_vaddr),
				    constants->p_filesz, NEW_VARIABLE, sizeof(NEW_VARIABLE));
}

static bool has_tool_option(void)
{
	static const char option[] = "--kokkos-tools-lib";
	FILE *words = fopen("/proc/self/cmdline", "re");
	size_t matched = 0;

	for (int letter; words && option[matched] && (letter = getc(words)) != EOF;)
		matched = letter == option[matched] ? matched + 1 : 0;
	if (words)
		fclose(words);
	return !option[matched];
}

static bool has_own_tool(void)
{
	const char *tool = targets[0](NEW_VARIABLE) ?: targets[0](OLD_VARIABLE);

	if (!tool && !has_tool_option())
		return false;
	/* A program may pass on what we told it. */
	if (!tool || !strstr(tool, "/" COLLECTOR_PREFIX))
		trace_core_give_up(SOURCE_KOKKOS, "other-injection",
				   "Kokkos is not traced: it loads one tool, and %s names another",
				   tool ? NEW_VARIABLE " or " OLD_VARIABLE : "the command line");
	return true;
}

static char *our_tool(void)
{
	static char path[PATH_MAX];
	const char *own = object_at(path).path;

	snprintf(path, sizeof(path), "%.*s-entry.so", (int)(strlen(own) - strlen(".so")), own);
	return path;
}

static char *wrap_getenv(const char *name)
{
	bool is_new = strcmp(name, NEW_VARIABLE) == 0;

	if (likely(!is_new && strcmp(name, OLD_VARIABLE) != 0))
		return targets[0](name);

	int saved_errno = errno;
	bool is_ours = trace_core_wants(SOURCE_KOKKOS) && (is_new || !knows_new_variable(name)) &&
		       !has_own_tool();
	char *value = is_ours ? our_tool() : targets[0](name);

	errno = saved_errno;
	return value;
}

static const char *const names[] = {"getenv"};
static void *const wrappers[][1] = {{wrap_getenv}};
static const struct interception questions = {
	INTERCEPTION_OF(SOURCE_KOKKOS, names, wrappers, targets)};

INTERCEPT(&questions);
