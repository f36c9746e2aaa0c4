#include "tracer/launchers/section_file.h"

#include "base/failure.h"
#include "tracer/launchers/files.h"
#include "tracer/launchers/sections.h"

/* The launchers' buffers, less some room. They do not check that a file fits. */
enum {
	LINE_MAX_BYTES = 8000,
	HYDRA_MAX_WORDS = 990,
};

#define BLANKS " \t\r\v\f"

static const char *separators(const struct dialect *dialect)
{
	return dialect->syntax == SYNTAX_HYDRA ? BLANKS : " ";
}

/* The start of a comment, or else the end of the text. */
static size_t comment_start(const struct dialect *dialect, const char *text)
{
	size_t start = strcspn(text, "#");
	const char *slashes = dialect->syntax == SYNTAX_ORTE ? strstr(text, "//") : NULL;

	if (dialect->syntax == SYNTAX_PRRTE)
		return text[strspn(text, BLANKS)] == '#' ? 0 : strlen(text);
	return slashes && slashes < text + start ? (size_t)(slashes - text) : start;
}

static bool ends_in_command(const struct dialect *dialect, const text_list *words)
{
	section_list sections = {0};
	bool has_program = sections_parse(dialect, words->items, &sections) == 0 &&
			   section_has_program(&sections.items[sections.count - 1]);

	sections_free(&sections);
	return has_program;
}

static void add_line(const struct dialect *dialect, char *line, text_list *words)
{
	size_t cut = comment_start(dialect, line);
	AUTO_FREE char *comment = copy_text(line + cut);
	bool stands_apart = cut && strchr(BLANKS, line[cut - 1]);
	char *rest;

	line[cut] = '\0';
	if (!line[strspn(line, BLANKS)])
		return;
	if (words->count && strcmp(words->items[words->count - 1], ":") != 0)
		text_list_add(words, copy_text(":"));
	for (char *word = strtok_r(line, separators(dialect), &rest); word;
	     word = strtok_r(NULL, separators(dialect), &rest))
		text_list_add(words, copy_text(word));

	/* Some releases of hydra take a comment after a command for arguments, so a copy keeps it.
	 */
	if (!*comment || dialect->syntax != SYNTAX_HYDRA || !ends_in_command(dialect, words))
		return;
	if (stands_apart) {
		text_list_add(words, copy_text(comment));
		return;
	}

	AUTO_FREE char *last = words->items[words->count - 1];

	words->items[words->count - 1] = format_text("%s%s", last, comment);
}

static void join_continued_lines(char *text)
{
	for (char *end = text; (end = strstr(end, "\\\n"));)
		end[0] = end[1] = ' ';
}

int section_file_read(const struct dialect *dialect, const char *path, text_list *words)
{
	AUTO_FREE char *text = small_file_read(path, NULL);
	char *rest;

	if (!text)
		return -1;
	if (dialect->syntax == SYNTAX_HYDRA)
		join_continued_lines(text);
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		/* Sections end at a colon everywhere but here, where it is an argument. */
		if (dialect->syntax == SYNTAX_ORTE && strstr(line, " : ") &&
		    (size_t)(strstr(line, " : ") - line) < comment_start(dialect, line))
			return fail("%s has a ':' among a program's arguments", path);
		add_line(dialect, line, words);
	}
	return words->count ? 0 : fail("%s names no program", path);
}

static bool can_spell(const struct dialect *dialect, const char *word)
{
	return !strpbrk(word, separators(dialect)) && !strchr(word, '\n') &&
	       !word[comment_start(dialect, word)];
}

char *section_file_format(const struct dialect *dialect, const text_list *words,
			  char *const added[])
{
	/* PRRTE only adds the file's words to its command line, and cuts long lines on the way. */
	bool fits = dialect->syntax == SYNTAX_ORTE ||
		    (dialect->syntax == SYNTAX_HYDRA && words->count <= HYDRA_MAX_WORDS);
	char *text;
	size_t size;
	size_t line_bytes = 0;
	FILE *out = must_have(open_memstream(&text, &size));

	vector_for_each(word, words) {
		if (strcmp(*word, ":") == 0) {
			fputc('\n', out);
			line_bytes = 0;
			continue;
		}
		line_bytes += (size_t)fprintf(out, "%s%s", line_bytes ? " " : "", *word);
		fits = fits && line_bytes <= LINE_MAX_BYTES;
	}
	for (; *added; added++)
		fits = fits && can_spell(dialect, *added);
	fputc('\n', out);
	fclose(out);
	if (fits)
		return must_have(text);
	free(text);
	return NULL;
}
