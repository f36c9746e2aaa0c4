#include "tracer/launchers/script_lines.h"

#include <wordexp.h>

#include "tracer/launchers/files.h"
#include "tracer/launchers/launcher.h"

struct search {
	script_line_list *lines;
	text_list visited;
};

static bool is_shell_script(const char *text)
{
	return strncmp(text, "#!", 2) == 0 && memmem(text, strcspn(text, "\n"), "sh", 2);
}

/* Ends the text with its first command's last argument. */
static void cut_after_arguments(char *command)
{
	char quote = '\0';

	for (char *next = command; *next; next++) {
		if (*next == '\\' && quote != '\'' && next[1]) {
			next++;
		} else if (*next == '\'' || *next == '"') {
			quote = (char)(!quote ? *next : quote == *next ? '\0' : quote);
		} else if (!quote && (strchr(";&|<>", *next) || strncmp(next, " #", 2) == 0 ||
				      strncmp(next, " 2>", 3) == 0)) {
			*next = '\0';
			return;
		}
	}
}

static void expand(char *command, text_list *words)
{
	wordexp_t expanded;

	cut_after_arguments(command);
	/* The script's own arguments would be taken from ours. */
	for (const char *sign = command; (sign = strchr(sign, '$')); sign++)
		if (strchr("@*#0123456789", sign[1 + (sign[1] == '{')]))
			return;
	if (wordexp(command, &expanded, WRDE_NOCMD | WRDE_UNDEF) != 0)
		return;
	for (size_t index = 0; index < expanded.we_wordc; index++)
		text_list_add(words, copy_text(expanded.we_wordv[index]));
	wordfree(&expanded);
}

static void search_script(struct search *search, const char *path);

static void search_line(struct search *search, const char *path, int number, char *line)
{
	char executable[PATH_MAX];

	line += strspn(line, " \t");

	size_t length = strcspn(line, " \t");
	AUTO_FREE char *first = must_have(strndup(line, length));

	if (names_include("exec time if then do else sh bash", first)) {
		search_line(search, path, number, line + length);
	} else if (launcher_find((char *[]){first, NULL}, executable).launcher) {
		struct script_line found = {.place = format_text("%s:%d", path, number)};

		expand(line, &found.words);
		*vector_push(search->lines) = found;
	} else if (strchr(first, '/')) {
		search_script(search, first);
	}
}

static void search_script(struct search *search, const char *path)
{
	char real[PATH_MAX];

	if (!realpath(path, real))
		return;
	vector_for_each(known, &search->visited)
		if (strcmp(*known, real) == 0)
			return;
	text_list_add(&search->visited, copy_text(real));

	AUTO_FREE char *text = small_file_read(path);
	int number = 1;

	if (!text || !is_shell_script(text))
		return;
	for (char *line = text; line;) {
		int first_number = number++;
		char *end = strchr(line, '\n');

		for (; end && end > line && end[-1] == '\\'; end = strchr(end, '\n'), number++)
			end[-1] = end[0] = ' ';
		if (end)
			*end++ = '\0';
		search_line(search, path, first_number, line);
		line = end;
	}
}

void script_lines_find(const char *path, script_line_list *lines)
{
	struct search search = {.lines = lines};

	search_script(&search, path);
	text_list_free(&search.visited);
}

void script_lines_free(script_line_list *lines)
{
	vector_for_each(line, lines) {
		free(line->place);
		text_list_free(&line->words);
	}
	free(lines->items);
	*lines = (script_line_list){0};
}
