/* The line to use where a `trace` before the launcher cannot reach every task: the same line, with
 * `trace` moved to just before the program. */
#include <fnmatch.h>
#include <unistd.h>

#include "base/process.h"
#include "common/choice.h"
#include "common/executable.h"
#include "common/script.h"
#include "tracer/launchers/definition.h"
#include "tracer/launchers/identity.h"

#define ADVICE_START "put `trace` just before the program:"
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,@%"

static size_t word_count(char *const words[])
{
	size_t count = 0;

	while (words && words[count])
		count++;
	return count;
}

static void print_for_shell(FILE *out, const char *word)
{
	if (*word && !word[strspn(word, PLAIN_CHARACTERS)]) {
		fputs(word, out);
		return;
	}
	fputc('\'', out);
	for (; *word; word++)
		fprintf(out, *word == '\'' ? "'\\''" : "%c", *word);
	fputc('\'', out);
}

static char *spell(char *const words[], size_t count)
{
	char *text;
	size_t size;
	FILE *out = must_have(open_memstream(&text, &size));

	for (size_t index = 0; index < count; index++) {
		fputs(index ? " " : "", out);
		print_for_shell(out, words[index]);
	}
	fclose(out);
	return must_have(text);
}

char *advice_own_words(char *const command[])
{
	text_list words = process_words(getpid(), "cmdline");
	size_t count = word_count(command);
	/* The command may have come from a file. */
	bool ends_in_command =
		words.count > count && strcmp(words.items[words.count - count], command[0]) == 0;
	char *text = ends_in_command ? spell(words.items, words.count - count) : copy_text("trace");

	text_list_free(&words);
	return text;
}

static char *advise(char *const launcher[], size_t launcher_words, const char *option,
		    const char *trace_words, char *const program[])
{
	AUTO_FREE char *before = spell(launcher, launcher_words);
	AUTO_FREE char *after = spell(program, word_count(program));

	return format_text(ADVICE_START " %s %s%s%s %s", before, option ?: "", option ? " " : "",
			   trace_words, after);
}

static char *advise_in_general(const char *option, const char *trace_words, char *const program[])
{
	return advise((char *[]){"LAUNCHER", "OPTIONS"}, 2, option, trace_words, program);
}

/* In each section, the program is taken to be the first word that can be run. */
char *advice_for_command(char *const command[], const char *trace_words)
{
	char path[PATH_MAX];
	char *text;
	size_t size;
	FILE *out = must_have(open_memstream(&text, &size));
	bool in_options = true;

	fputs(ADVICE_START, out);
	for (char *const *word = command; *word; word++) {
		if (in_options && word > command && **word != '-' &&
		    executable_find(*word, path) == 0) {
			fprintf(out, " %s", trace_words);
			in_options = false;
		}
		fputc(' ', out);
		print_for_shell(out, *word);
		in_options |= strcmp(*word, ":") == 0;
	}
	fclose(out);
	if (!in_options)
		return must_have(text);
	free(text);
	return advise_in_general(NULL, trace_words, (char *[]){"PROGRAM", NULL});
}

static bool has_sections(const text_list *line)
{
	vector_for_each(word, line)
		if (strcmp(*word, ":") == 0)
			return true;
	return false;
}

/* How many words stand before those that end both lines; 0 if there are none of either kind. */
static size_t words_before_shared_end(const text_list *line, char *const program[])
{
	size_t before = line->count;

	for (size_t left = word_count(program); left && before; left--, before--)
		if (strcmp(line->items[before - 1], program[left - 1]) != 0)
			break;
	return before < line->count ? before : 0;
}

/* A script's interpreter is no part of what the user wrote. */
static size_t interpreter_words(const text_list *line)
{
	char path[PATH_MAX];

	return line->count > 2 && script_name(base_name(line->items[0]), line->items) &&
	       strchr(line->items[1], '/') && executable_find(line->items[1], path) == 0;
}

char *advice_for_task(const struct launcher *launcher, char *const program[],
		      const char *trace_words)
{
	char *advice = NULL;

	for (pid_t pid = getppid(); !advice && pid > 1; pid = process_parent(pid)) {
		text_list line = process_words(pid, "cmdline");
		size_t before = words_before_shared_end(&line, program);
		size_t first = interpreter_words(&line);

		if (!line.count || strcmp(base_name(line.items[0]), "trace") == 0)
			before = 0;
		else if (!launcher->option_for_trace && has_sections(&line))
			advice = advice_for_command(line.items + first, trace_words);
		if (!advice && before > first)
			advice = advise(line.items + first, before - first,
					launcher->option_for_trace, trace_words, program);
		text_list_free(&line);
	}
	return advice ?: advise_in_general(launcher->option_for_trace, trace_words, program);
}

bool launcher_is_suspected(char *const command[])
{
	AUTO_FREE char *path = format_text("/%s", base_name(command[0]));
	bool is_named_so = false;

	for_each_launcher(launcher)
		is_named_so |= launcher_name_matches(launcher->usual_names, path, NULL);
	for (char *const *word = command + 1; is_named_so && *word; word++)
		if (fnmatch("-[nN]*", *word, 0) == 0 || names_include("--np --ntasks", *word))
			return true;
	return false;
}

const char *launcher_caveat(char *const command[])
{
	const char *caveat = NULL;

	for_each_launcher(launcher)
		if (!caveat && launcher->caveat)
			caveat = launcher->caveat(command);
	return caveat;
}
