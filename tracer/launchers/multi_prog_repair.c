#include "tracer/launchers/multi_prog_repair.h"

#include <ctype.h>

#include "tracer/launchers/multi_prog.h"
#include "tracer/launchers/program_search.h"
#include "tracer/launchers/slurm.h"

#define DIGITS "0123456789"

enum slip {
	SLIP_NONE,
	SLIP_INVISIBLE,
	SLIP_SPACE,
	SLIP_DASH,
	SLIP_QUOTE,
	SLIP_DOUBLE_QUOTE,
	SLIP_PERCENT,
	SLIP_INDENT,
	SLIP_COUNT,
};

static const char *const explanations[SLIP_COUNT] = {
	[SLIP_INVISIBLE] =
		"an invisible character, such as an editor's byte order mark, is part of "
		"a word to Slurm; save the file as UTF-8 without it",
	[SLIP_SPACE] = "a no-break space does not part words; type a plain space",
	[SLIP_DASH] = "a typographic dash, as word processors and web pages make them, is not '-'",
	[SLIP_QUOTE] = "typographic quotes, as word processors and web pages make them, reach the "
		       "program as text; Slurm knows only the plain single quote",
	[SLIP_DOUBLE_QUOTE] = "double quotes reach the program as text, and do not hold words "
			      "together; Slurm knows only the plain single quote",
	[SLIP_PERCENT] = "Slurm drops a % and the character after it, except for %t and %o; write "
			 "\\% for the sign itself",
	[SLIP_INDENT] =
		"with blanks both before a backslash and at the start of the next line, Slurm "
		"passes an empty argument",
};

/* Each in UTF-8, and as the single byte of Windows-1252 where that has one. */
static const struct lookalike {
	const char *utf8;
	char windows;
	enum slip slip;
} lookalikes[] = {
	{"\ufeff", 0, SLIP_INVISIBLE},	{"\u200b", 0, SLIP_INVISIBLE},
	{"\u00a0", '\xa0', SLIP_SPACE}, {"\u202f", 0, SLIP_SPACE},
	{"\u2010", 0, SLIP_DASH},	{"\u2011", 0, SLIP_DASH},
	{"\u2013", '\x96', SLIP_DASH},	{"\u2014", '\x97', SLIP_DASH},
	{"\u2212", 0, SLIP_DASH},	{"\u2018", '\x91', SLIP_QUOTE},
	{"\u2019", '\x92', SLIP_QUOTE}, {"\u201a", '\x82', SLIP_QUOTE},
	{"\u201c", '\x93', SLIP_QUOTE}, {"\u201d", '\x94', SLIP_QUOTE},
	{"\u201e", '\x84', SLIP_QUOTE},
};

struct respelling {
	const char *next;
	FILE *out;
	char previous;	      /* the last byte written */
	bool in_quotes;	      /* that Slurm sees */
	bool in_meant_quotes; /* that only the user sees */
	bool seen[SLIP_COUNT];
};

static void emit(struct respelling *line, const char *text)
{
	fputs(text, line->out);
	if (*text)
		line->previous = text[strlen(text) - 1];
}

static enum slip find_lookalike(const struct respelling *line, size_t *length)
{
	/* After ASCII, such a byte cannot be part of a UTF-8 character. */
	bool stands_alone = isascii(line->previous);

	for (size_t index = 0; index < COUNT_OF(lookalikes); index++) {
		const struct lookalike *known = &lookalikes[index];

		*length = strlen(known->utf8);
		if (strncmp(line->next, known->utf8, *length) == 0)
			return known->slip;
		*length = 1;
		if (stands_alone && *line->next == known->windows)
			return known->slip;
	}
	return SLIP_NONE;
}

/* The slip that may start at the next character, and its length. */
static enum slip find_slip(const struct respelling *line, size_t *length)
{
	size_t indent = strncmp(line->next, "\\\n", 2) == 0 ? strspn(line->next + 2, " \t") : 0;

	*length = indent ? 2 + indent : 1;
	if (indent)
		return SLIP_INDENT;
	if (*line->next == '"')
		return SLIP_DOUBLE_QUOTE;
	return *line->next == '%' ? SLIP_PERCENT : find_lookalike(line, length);
}

/* Inside a word a dash may be part of a file's name, unless it joins two numbers. */
static const char *plain_dash(char previous, const char *rest)
{
	bool joins_numbers = isdigit((unsigned char)previous) && isdigit((unsigned char)*rest);

	if (!isspace((unsigned char)previous))
		return previous == '-' || joins_numbers ? "-" : NULL;
	/* One dash often stands for the two of a long option. */
	return isalpha((unsigned char)*rest) && strcspn(rest, " =\n") > 2 ? "--" : "-";
}

/* The plain form of a slip that `rest` follows, or NULL where the character may be meant. */
static const char *plain_form(const struct respelling *line, enum slip slip, const char *rest)
{
	bool starts_word = isspace((unsigned char)line->previous);

	switch (slip) {
	case SLIP_INVISIBLE:
		return "";
	case SLIP_SPACE:
		return " ";
	case SLIP_DASH:
		return plain_dash(line->previous, rest);
	case SLIP_QUOTE:
	case SLIP_DOUBLE_QUOTE:
		return line->in_meant_quotes || (*rest && (starts_word || line->previous == '='))
			       ? "'"
			       : NULL;
	case SLIP_PERCENT:
		return line->in_meant_quotes || *rest == 't' || *rest == 'o' ? NULL : "\\%";
	case SLIP_INDENT:
		return starts_word ? "" : NULL;
	default:
		return NULL;
	}
}

static void copy_character(struct respelling *line)
{
	char text[3] = {*line->next++};

	if (line->in_meant_quotes && text[0] == '%' && (*line->next == 't' || *line->next == 'o')) {
		emit(line, *line->next++ == 't' ? "'%t'" : "'%o'");
		return;
	}
	if (text[0] == '\\' && !line->in_quotes && *line->next)
		text[1] = *line->next++;
	if (text[0] == '\'' && line->in_meant_quotes)
		line->in_meant_quotes = false;
	else if (text[0] == '\'')
		line->in_quotes = !line->in_quotes;
	emit(line, text);
}

static char *respell(struct complaints *complaints, const char *text)
{
	char *plain;
	size_t size;
	struct respelling line = {
		.next = text, .out = must_have(open_memstream(&plain, &size)), .previous = ' '};

	while (*line.next) {
		size_t length;
		enum slip slip = find_slip(&line, &length);
		const char *form =
			line.in_quotes ? NULL : plain_form(&line, slip, line.next + length);

		if (!form) {
			copy_character(&line);
			continue;
		}
		emit(&line, form);
		line.next += length;
		line.in_meant_quotes ^= *form == '\'';
		if (!line.seen[slip])
			complaints_fault(complaints, "%s", explanations[slip]);
		line.seen[slip] = true;
	}
	if (line.in_quotes || line.in_meant_quotes) {
		complaints_fault(complaints, "a quote is not closed");
		emit(&line, "'");
	}
	fclose(line.out);
	return must_have(plain);
}

/* The length of a rank list at `text`, which may have blanks around its commas and dashes; or 0. */
static size_t loose_list_length(const char *text)
{
	size_t length = *text == '*' ? 1 : strspn(text, DIGITS);

	while (length && *text != '*') {
		const char *sign = text + length + strspn(text + length, MULTI_PROG_BLANKS);
		const char *number = sign + 1 + (*sign ? strspn(sign + 1, MULTI_PROG_BLANKS) : 0);

		if (!*sign || !strchr(",-;", *sign) || !isdigit((unsigned char)*number))
			break;
		length = (size_t)(number - text) + strspn(number, DIGITS);
	}
	length += length && text[length] == ',';
	return text[length] && !isspace((unsigned char)text[length]) ? 0 : length;
}

static const char *next_word(const char *text)
{
	text += strcspn(text, MULTI_PROG_BLANKS "\n");
	return text + strspn(text, MULTI_PROG_BLANKS "\\\n");
}

/* A tool's options may hold numbers too. The rank list is the likeliest: it has ranges, a program
 * follows it, and no option that lacks a value comes just before it. */
static const char *find_late_list(const char *line)
{
	const char *best = NULL;
	int best_score = 0;

	for (const char *before = line, *word; *(word = next_word(before)); before = word) {
		size_t length = loose_list_length(word);
		const char *after = length ? next_word(word + length) : "";

		if (!*after || *after == '-')
			continue;

		AUTO_FREE char *program = strndup(after, strcspn(after, MULTI_PROG_BLANKS "\n"));
		AUTO_FREE char *path = slurm_find_program(must_have(program));
		bool may_be_value = *before == '-' && !memchr(before, '=', (size_t)(word - before));
		int score = 2 * !may_be_value + (strspn(word, DIGITS) < length) +
			    2 * (program_is_runnable(path) || strchr(program, '/'));

		if (score > best_score) {
			best = word;
			best_score = score;
		}
	}
	return best;
}

static char *tighten(const char *list, size_t length)
{
	char *tight = allocate(length + 1, 1);

	for (char *next = tight; length--; list++)
		if (!isspace((unsigned char)*list))
			*next++ = (char)(*list == ';' ? ',' : *list);
	return tight;
}

static char *put_ranks_first(struct complaints *complaints, const char *line)
{
	bool starts_well = isdigit((unsigned char)*line) || *line == '*';
	const char *list = starts_well ? line : find_late_list(line);
	size_t length = list ? loose_list_length(list) : 0;

	if (!length)
		return copy_text(line);

	AUTO_FREE char *ranks = tighten(list, length);

	if (list != line)
		complaints_fault(
			complaints,
			"'%.*s' stands before the rank list %s; Slurm takes the first word "
			"of a line for its ranks, so a tool belongs after them",
			(int)strcspn(line, MULTI_PROG_BLANKS), line, ranks);
	if (strncmp(ranks, list, length) != 0)
		complaints_fault(complaints,
				 "a rank list is joined by commas, and ends at a blank");
	else if (list == line)
		return copy_text(line);
	return format_text("%s %.*s%s", ranks, (int)(list - line), line, next_word(list + length));
}

char *multi_prog_repair(struct complaints *complaints, const char *line)
{
	static const char mark[] = "\ufeff";
	size_t mark_length = strncmp(line, mark, strlen(mark)) == 0 ? strlen(mark) : 0;

	/* The rest of a comment is the user's own affair. */
	if (mark_length &&
	    line[mark_length + strspn(line + mark_length, MULTI_PROG_BLANKS)] == '#') {
		complaints_fault(complaints, "%s", explanations[SLIP_INVISIBLE]);
		return copy_text(line + mark_length +
				 strspn(line + mark_length, MULTI_PROG_BLANKS));
	}

	AUTO_FREE char *plain = respell(complaints, line);

	return put_ranks_first(complaints, plain + strspn(plain, MULTI_PROG_BLANKS));
}
