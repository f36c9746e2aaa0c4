#include "tracer/launchers/section_file.h"

#include "base/failure.h"
#include "tracer/launchers/files.h"
#include "tracer/launchers/sections.h"

/* The launchers' buffers, less some room. They do not check that a file fits. */
enum {
	LINE_MAX_BYTES = 8000,
};

#define BLANKS " \t\r\v\f"

static const char *separators(const struct launcher *launcher)
{
	return launcher->section_file.splits_at_tabs ? BLANKS : " ";
}

size_t whole_line_comment_start(const char *line)
{
	return line[strspn(line, BLANKS)] == '#' ? 0 : strlen(line);
}

/* The start of a comment, or else the end of the text. */
static size_t comment_start(const struct launcher *launcher, const char *text)
{
	size_t (*own_rule)(const char *) = launcher->section_file.comment_start;

	return own_rule ? own_rule(text) : strcspn(text, "#");
}

static bool ends_in_command(const struct launcher *launcher, const text_list *words)
{
	section_list sections = {0};
	bool has_program = sections_parse(launcher, words->items, &sections) == 0 &&
			   section_has_program(&sections.items[sections.count - 1]);

	sections_free(&sections);
	return has_program;
}

static void add_line(const struct launcher *launcher, char *line, text_list *words)
{
	size_t cut = comment_start(launcher, line);
	AUTO_FREE char *comment = copy_text(line + cut);
	bool stands_apart = cut && strchr(BLANKS, line[cut - 1]);
	char *rest;

	line[cut] = '\0';
	if (!line[strspn(line, BLANKS)])
		return;
	if (words->count && strcmp(words->items[words->count - 1], ":") != 0)
		text_list_add(words, copy_text(":"));
	for (char *word = strtok_r(line, separators(launcher), &rest); word;
	     word = strtok_r(NULL, separators(launcher), &rest))
		text_list_add(words, copy_text(word));

	if (!*comment || !launcher->section_file.keeps_comments ||
	    !ends_in_command(launcher, words))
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

int section_file_read(const struct launcher *launcher, const char *path, text_list *words)
{
	AUTO_FREE char *text = small_file_read(path);
	char *rest;

	if (!text)
		return -1;
	if (launcher->section_file.continues_lines)
		join_continued_lines(text);
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		if (launcher->section_file.colon_is_argument && strstr(line, " : ") &&
		    (size_t)(strstr(line, " : ") - line) < comment_start(launcher, line))
			return fail("%s has a ':' among a program's arguments", path);
		add_line(launcher, line, words);
	}
	return words->count ? 0 : fail("%s names no program", path);
}

static bool can_spell(const struct launcher *launcher, const char *word)
{
	return !strpbrk(word, separators(launcher)) && !strchr(word, '\n') &&
	       !word[comment_start(launcher, word)];
}

char *section_file_format(const struct launcher *launcher, const text_list *words,
			  char *const added[])
{
	bool fits = words->count <= launcher->section_file.max_words;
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
		fits = fits && can_spell(launcher, *added);
	fputc('\n', out);
	fclose(out);
	if (fits)
		return must_have(text);
	free(text);
	return NULL;
}
