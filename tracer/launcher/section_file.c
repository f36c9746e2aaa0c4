#include "tracer/launcher/section_file.h"

#include "tracer/base/failure.h"
#include "tracer/launcher/files.h"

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

static void add_line(const struct dialect *dialect, char *line, text_list *words)
{
	char *rest;

	line[comment_start(dialect, line)] = '\0';
	if (!line[strspn(line, BLANKS)])
		return;
	if (words->count && strcmp(words->items[words->count - 1], ":") != 0)
		text_list_add(words, copy_text(":"));
	for (char *word = strtok_r(line, separators(dialect), &rest); word;
	     word = strtok_r(NULL, separators(dialect), &rest))
		text_list_add(words, copy_text(word));
}

int section_file_read(const struct dialect *dialect, const char *path, text_list *words)
{
	AUTO_FREE char *text = small_file_read(path, NULL);
	char *rest;

	if (!text)
		return -1;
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

char *section_file_format(const struct dialect *dialect, const text_list *words)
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
		fits = fits && line_bytes <= LINE_MAX_BYTES && can_spell(dialect, *word);
	}
	fputc('\n', out);
	fclose(out);
	if (fits)
		return must_have(text);
	free(text);
	return NULL;
}
