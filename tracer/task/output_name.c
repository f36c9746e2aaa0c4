#include "tracer/task/output_name.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "report/store/report.h"

/* `code` is what follows the "%q". Returns the rest of the pattern, or NULL. */
static const char *expand_variable(const char *code, FILE *out)
{
	const char *end = *code == '{' ? strchr(code, '}') : NULL;

	if (!end)
		return NULL;

	AUTO_FREE char *variable = must_have(strndup(code + 1, (size_t)(end - code - 1)));
	const char *value = getenv(variable);

	if (value) {
		fputs(value, out);
	} else {
		say("warning: %s is not set here, so it stays in the output's name", variable);
		fprintf(out, "%%q{%s}", variable);
	}
	return end + 1;
}

/* A NUL in `out` stands for the number. */
static const char *expand_code(const char *code, FILE *out)
{
	char host[HOST_NAME_MAX + 1] = "";

	switch (*code) {
	case 'q':
		return expand_variable(code + 1, out);
	case 'h':
		gethostname(host, sizeof(host) - 1);
		fputs(host, out);
		break;
	case 'p':
		fprintf(out, "%d", getpid());
		break;
	case 'n':
		fputc('\0', out);
		break;
	case '%':
		fputc('%', out);
		break;
	default:
		return NULL;
	}
	return code + 1;
}

/* On a line of a --multi-prog file Slurm drops an unquoted "%q", and leaves "{VAR}". */
static bool is_variable_without_code(const char *text)
{
	const char *end = *text == '{' ? strchr(text, '}') : NULL;

	if (!end || !getenv("SLURM_STEP_ID"))
		return false;

	AUTO_FREE char *variable = must_have(strndup(text + 1, (size_t)(end - text - 1)));

	return getenv(variable);
}

static int split_at_number(const char *text, size_t size, struct output_name *name)
{
	const char *after = strlen(text) < size ? text + strlen(text) + 1 : NULL;

	if (after && after + strlen(after) < text + size)
		return fail("it has %%n twice; leave one out");
	if (!size || text[size - 1] == '/')
		return fail("it names no file; give a NAME such as results/run");
	*name = (struct output_name){.before_number = copy_text(text),
				     .after_number = copy_text(after)};
	return 0;
}

int output_name_expand(const char *pattern, struct output_name *name)
{
	AUTO_FREE char *stem = without_suffix(
		pattern, has_suffix(pattern, ".nsys-rep") ? ".nsys-rep" : REPORT_SUFFIX);
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = must_have(open_memstream(&text, &size));
	const char *next = stem;

	while (next && *next) {
		if (*next == '%')
			next = expand_code(next + 1, out);
		else if (is_variable_without_code(next))
			next = expand_variable(next, out);
		else
			fputc(*next++, out);
	}
	fclose(out);
	if (!next)
		fail("it has an unknown %% code; use %%q{VAR}, %%h, %%p, %%n or %%%%");
	if (!next || split_at_number(must_have(text), size, name) < 0)
		return fail("--output '%s': %s", pattern, failure_message());
	name->may_differ = strchr(stem, '{') || strstr(stem, "%h") || strstr(stem, "%p");
	return 0;
}

void output_name_free(struct output_name *name)
{
	free(name->before_number);
	free(name->after_number);
}

char *output_name_numbered(const struct output_name *name, int number)
{
	if (name->after_number)
		return format_text("%s%d%s", name->before_number, number, name->after_number);
	return number == 1 ? copy_text(name->before_number)
			   : format_text("%s-%d", name->before_number, number);
}
