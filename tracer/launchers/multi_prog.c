#include "tracer/launchers/multi_prog.h"

#include <ctype.h>
#include <stdio.h>

#include "base/failure.h"
#include "tracer/launchers/files.h"

/* Where a line goes on after the backslash at its end. Slurm's tasks do not see empty lines. */
static const char *continuation(const char *line_end)
{
	return line_end + strspn(line_end, "\n");
}

/* A backslash continues even a comment. */
static const char *end_of_entry(const char *line)
{
	const char *end = strchrnul(line, '\n');

	while (end > line && end[-1] == '\\' && *continuation(end))
		end = strchrnul(continuation(end), '\n');
	return end;
}

int multi_prog_read(const char *path, struct multi_prog *file)
{
	*file = (struct multi_prog){0};
	file->text = small_file_read_up_to(path, MULTI_PROG_MAX_BYTES, &file->size);
	if (!file->text)
		return -1;

	int line_number = 1;

	for (const char *line = file->text; *line;) {
		const char *end = end_of_entry(line);
		const char *start = line + strspn(line, MULTI_PROG_BLANKS);
		size_t length = strcspn(start, MULTI_PROG_BLANKS "\n");

		if (length && *start != '#')
			*vector_push(&file->entries) = (struct multi_prog_entry){
				.line_number = line_number,
				.start = start,
				.command =
					start + length + strspn(start + length, MULTI_PROG_BLANKS),
				.end = end,
				.ranks = must_have(strndup(start, length)),
			};
		for (; *line && line <= end; line++)
			line_number += *line == '\n';
	}
	return 0;
}

void multi_prog_free(struct multi_prog *file)
{
	vector_for_each(entry, &file->entries)
		free(entry->ranks);
	free(file->entries.items);
	free(file->text);
	*file = (struct multi_prog){0};
}

/* Like Slurm, takes the end of the range `0-` for 0. */
static long read_number(const char **cursor)
{
	long number = isdigit((unsigned char)**cursor) ? strtol(*cursor, NULL, 10) : 0;

	*cursor += strspn(*cursor, "0123456789");
	return number;
}

int multi_prog_ranges(const char *ranks, range_list *ranges)
{
	if (multi_prog_is_rest(ranks))
		return 0;
	for (const char *next = ranks + strspn(ranks, ","); *next; next += strspn(next, ",")) {
		bool starts_well = isdigit((unsigned char)*next);
		struct rank_range range;

		range.first = range.last = read_number(&next);
		if (*next == '-') {
			next++;
			range.last = read_number(&next);
		}
		if (!starts_well || (*next && *next != ','))
			return fail("'%s' is not a list of ranks, such as 0,2-5", ranks);
		if (range.first > range.last)
			return fail("the range %ld-%ld runs backwards", range.first, range.last);
		if (range.last >= MULTI_PROG_MAX_TASKS)
			return fail("rank %ld is beyond any job", range.last);
		*vector_push(ranges) = range;
	}
	return 0;
}

typedef VECTOR(bool) rank_set;

static int claim_ranks(const struct multi_prog_entry *entry, rank_set *taken)
{
	range_list ranges = {0};
	int result = multi_prog_ranges(entry->ranks, &ranges);

	vector_for_each(range, &ranges) {
		vector_reserve(taken, (size_t)range->last + 1);
		if (taken->count <= (size_t)range->last)
			taken->count = (size_t)range->last + 1;
		for (long rank = range->first; result == 0 && rank <= range->last; rank++) {
			if (taken->items[rank])
				result = fail("rank %ld is named twice", rank);
			taken->items[rank] = true;
		}
	}
	free(ranges.items);
	return result;
}

static int validate_entries(const struct multi_prog *file, rank_set *taken)
{
	bool has_rest = false;

	vector_for_each(entry, &file->entries) {
		if (entry->command == entry->end)
			return fail("line %d has no program", entry->line_number);
		if (has_rest && !multi_prog_is_rest(entry->ranks))
			return fail("line %d comes after the line for *", entry->line_number);
		if (claim_ranks(entry, taken) < 0)
			return fail("on line %d %s", entry->line_number, failure_message());
		has_rest |= multi_prog_is_rest(entry->ranks);
	}
	for (size_t rank = 0; !has_rest && rank < (taken->count ?: 1); rank++)
		if (rank == taken->count || !taken->items[rank])
			return fail("no line is for rank %zu", rank);
	return 0;
}

long multi_prog_validate(const struct multi_prog *file)
{
	rank_set taken = {0};
	int result = validate_entries(file, &taken);

	free(taken.items);
	return result < 0 ? -1 : (long)taken.count;
}

/* Returns -1 if the list lacks the rank. */
static long offset_in(const char *ranks, long rank)
{
	range_list ranges = {0};
	long offset = multi_prog_is_rest(ranks) ? rank : -1;
	long passed = 0;

	multi_prog_ranges(ranks, &ranges);
	vector_for_each(range, &ranges) {
		if (offset < 0 && range->first <= rank && rank <= range->last)
			offset = passed + rank - range->first;
		passed += range->last - range->first + 1;
	}
	free(ranges.items);
	return offset;
}

const struct multi_prog_entry *multi_prog_find(const struct multi_prog *file, long rank,
					       long *offset)
{
	vector_for_each(entry, &file->entries)
		if ((*offset = offset_in(entry->ranks, rank)) >= 0)
			return entry;
	return NULL;
}

/* `text` is just inside the opening quote. Returns what follows the closing one, or NULL. Of a
 * quotation that is continued, Slurm keeps only the first line, with its backslash. */
static const char *read_quoted(const char *text, FILE *word)
{
	const char *end = text + strcspn(text, "'\n");

	fwrite(text, 1, (size_t)(end - text), word);
	while (*end == '\n' && end[-1] == '\\' && *continuation(end))
		end = continuation(end) + strcspn(continuation(end), "'\n");
	return *end == '\'' ? end + 1 : NULL;
}

static const char *read_word(const char *text, long rank, long offset, FILE *word)
{
	while (text && *text && !isspace((unsigned char)*text)) {
		char letter = *text++;
		bool ends_line = !*text || *text == '\n';

		if (letter == '\'') {
			text = read_quoted(text, word);
		} else if (letter == '%') {
			if (*text == 't' || *text == 'o')
				fprintf(word, "%ld", *text == 't' ? rank : offset);
			text += !ends_line;
		} else if (letter != '\\') {
			fputc(letter, word);
		} else if (ends_line) {
			text = continuation(text);
		} else {
			fputc(*text++, word);
		}
	}
	return text;
}

int multi_prog_words(const char *text, long rank, long offset, text_list *words)
{
	while (*text && *text != '\n') {
		char *word;
		size_t size;
		FILE *out = must_have(open_memstream(&word, &size));

		text = read_word(text, rank, offset, out);
		fclose(out);
		text_list_add(words, must_have(word));
		if (!text)
			return fail("a quote is not closed");
		text += strspn(text, MULTI_PROG_BLANKS);
	}
	return 0;
}

char *multi_prog_quote(const char *word)
{
	char *quoted = allocate(2 * strlen(word) + 1, 1);

	for (char *next = quoted; *word; word++) {
		if (strchr("\\%'" MULTI_PROG_BLANKS, *word))
			*next++ = '\\';
		*next++ = *word;
	}
	return quoted;
}
