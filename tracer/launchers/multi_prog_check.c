/* Explains the faults of a --multi-prog file. Each line is repaired first and judged as it was
 * meant, so that one slip does not show up again as a gap and a missing program. */
#include <ctype.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/rank_list.h"
#include "tracer/launchers/launcher.h"
#include "tracer/launchers/multi_prog.h"
#include "tracer/launchers/multi_prog_repair.h"
#include "tracer/launchers/program_check.h"

enum {
	/* Of a line whose programs are named with %t or %o. */
	MAX_RANKS_TRIED = 1024,
};

struct check {
	struct complaints complaints;
	VECTOR(int) line_of_rank; /* 0 while no line has it */
	int rest_line;		  /* the line for `*`, or 0 */
	bool lacks_ranks;	  /* some line's ranks could not be made out */
};

static bool check_encoding(struct complaints *complaints, const struct multi_prog *file)
{
	const char *lone_return = strchr(file->text, '\r');

	if (strlen(file->text) < file->size)
		complaints_fault(complaints,
				 "Slurm stops at the first zero byte, and this file has some, as "
				 "UTF-16 does; convert it with `iconv -f UTF-16 -t UTF-8`");
	else if (lone_return && !strchr(file->text, '\n') && lone_return[1])
		complaints_fault(complaints,
				 "its lines end in a carriage return alone, so Slurm sees a "
				 "single line; convert it with `tr '\\r' '\\n'`");
	else
		return true;
	return false;
}

/* The rules for a backslash at the end of a line, which hold before any line is split. */
static void check_line_ends(struct complaints *complaints, const char *text)
{
	complaints->line_number = 1;
	for (const char *line = text; *line; complaints->line_number++) {
		const char *end = strchrnul(line, '\n');
		bool is_continued = end > line && end[-1] == '\\' && *end;
		bool is_comment = line[strspn(line, MULTI_PROG_BLANKS)] == '#';

		if (end - line > MULTI_PROG_MAX_LINE_BYTES)
			complaints_fault(complaints,
					 "srun takes at most %d bytes on a line; continue it "
					 "with a backslash",
					 MULTI_PROG_MAX_LINE_BYTES);
		if (is_continued && end[1] == '\n' && end[1 + strspn(end + 1, "\n")])
			complaints_fault(complaints,
					 "the backslash joins this line to the next that is "
					 "not empty; remove it");
		else if (is_continued && is_comment)
			complaints_note(complaints,
					"the backslash makes the next line a comment too");
		line = end + (*end != '\0');
	}
}

static int trimmed_length(const char *start, const char *end)
{
	while (end > start && strchr(MULTI_PROG_BLANKS, end[-1]))
		end--;
	return (int)(end - start);
}

/* The entry's text, with the entries that were meant to continue it; moves past them all. */
static char *take_line(struct complaints *complaints, const struct multi_prog *file, size_t *index)
{
	const struct multi_prog_entry *entry = &file->entries.items[(*index)++];
	int length = trimmed_length(entry->start, entry->end);
	char *line = format_text("%.*s", length, entry->start);

	complaints->line_number = entry->line_number;
	while (entry->start[length - 1] == '\\' && entry->start + length < entry->end &&
	       *index < file->entries.count) {
		AUTO_FREE char *first = line;

		complaints_fault(complaints,
				 "a backslash continues a line only as its last character, "
				 "and a blank or a Windows line end follows this one");
		entry = &file->entries.items[(*index)++];
		length = trimmed_length(entry->start, entry->end);
		first[strlen(first) - 1] = '\0';
		line = format_text("%s%.*s", first, length, entry->start);
	}
	return line;
}

/* Gives the line its ranks. Returns NULL, or the list without those that were taken already. */
static char *claim_ranks(struct check *check, const range_list *ranges)
{
	int line = check->complaints.line_number;
	size_t count = check->line_of_rank.count;
	int rival = 0;

	vector_for_each(range, ranges)
		if (count <= (size_t)range->last)
			count = (size_t)range->last + 1;
	vector_reserve(&check->line_of_rank, count);
	check->line_of_rank.count = count;

	AUTO_FREE bool *own = allocate(count, sizeof(*own));
	AUTO_FREE bool *twice = allocate(count, sizeof(*twice));

	vector_for_each(range, ranges) {
		for (long rank = range->first; rank <= range->last; rank++) {
			int *owner = &check->line_of_rank.items[rank];

			twice[rank] = *owner != 0;
			rival = rival ?: *owner;
			*owner = *owner ?: line;
			own[rank] = *owner == line;
		}
	}
	if (!rival)
		return NULL;

	AUTO_FREE char *overlap = rank_list_format(twice, count);

	complaints_fault(&check->complaints, "overlap: %s %s named twice, first on line %d",
			 strpbrk(overlap, ",-") ? "ranks" : "rank", overlap, rival);
	return rank_list_format(own, count);
}

static void note_shell_habits(struct complaints *complaints, const char *command)
{
	bool in_quotes = false;

	for (const char *next = command; *next; next++) {
		bool starts_word = next == command || strchr(MULTI_PROG_BLANKS, next[-1]);

		if (*next == '\\' && !in_quotes && next[1]) {
			next++;
		} else if (*next == '\'') {
			in_quotes = !in_quotes;
		} else if (*next == '\n' && in_quotes) {
			complaints_fault(complaints,
					 "Slurm loses the rest of a quotation that goes on "
					 "in the next line; close it before the backslash");
			return;
		} else if (!in_quotes && *next == '#' && starts_word) {
			complaints_note(complaints,
					"only a whole line can be a comment: the words from "
					"# on are arguments");
			return;
		} else if (!in_quotes &&
			   (*next == '$' || (starts_word && strchr("~<>|&", *next)))) {
			complaints_note(complaints,
					"no shell reads the line, so '%c' reaches the program "
					"as text",
					*next);
			return;
		}
	}
}

static void check_words(struct complaints *complaints, const char *command, long rank, long offset)
{
	text_list words = {0};

	multi_prog_words(command, rank, offset, &words);
	if (words.count > MULTI_PROG_MAX_WORDS)
		complaints_fault(complaints, "Slurm keeps only the first %d of these %zu words",
				 MULTI_PROG_MAX_WORDS, words.count);
	program_check_command(complaints, words.items);
	text_list_free(&words);
}

static void check_command(struct complaints *complaints, const char *command,
			  const range_list *ranges)
{
	int faults = complaints->faults;
	long offset = 0;

	if (!*command) {
		complaints_fault(complaints, "the line has ranks but no program");
		return;
	}
	/* Under `*`, which ranks there are is up to srun's options. */
	if (!strchr(command, '%'))
		check_words(complaints, command, 0, 0);
	else
		vector_for_each(range, ranges)
			for (long rank = range->first; rank <= range->last; rank++)
				if (complaints->faults == faults && offset < MAX_RANKS_TRIED)
					check_words(complaints, command, rank, offset++);
	note_shell_habits(complaints, command);
}

/* Returns NULL, or a better rank list. */
static char *check_ranks(struct check *check, const char *ranks, range_list *ranges)
{
	struct complaints *complaints = &check->complaints;

	if (multi_prog_ranges(ranks, ranges) < 0) {
		complaints_fault(complaints, "%s; a line is RANKS PROGRAM ARGUMENTS",
				 failure_message());
		check->lacks_ranks = true;
		ranges->count = 0;
		return NULL;
	}
	if (check->rest_line && multi_prog_is_rest(ranks))
		complaints_note(complaints,
				"line %d is for all other ranks already, so this one is unused",
				check->rest_line);
	else if (check->rest_line)
		complaints_fault(complaints,
				 "the line for * must be the last; move line %d below this one",
				 check->rest_line);
	else if (multi_prog_is_rest(ranks))
		check->rest_line = complaints->line_number;
	return claim_ranks(check, ranges);
}

/* Returns the line as it should be. */
static char *check_line(struct check *check, const char *written)
{
	char *line = multi_prog_repair(&check->complaints, written);

	if (!*line || *line == '#')
		return line;

	size_t length = strcspn(line, MULTI_PROG_BLANKS "\n");
	const char *command = line + length + strspn(line + length, MULTI_PROG_BLANKS);
	AUTO_FREE char *ranks = must_have(strndup(line, length));
	range_list ranges = {0};
	AUTO_FREE char *better = check_ranks(check, ranks, &ranges);

	if (ranges.count || multi_prog_is_rest(ranks))
		check_command(&check->complaints, command, &ranges);
	free(ranges.items);
	if (!better)
		return line;

	char *shorter = *better ? format_text("%s %s", better, command) : copy_text("");

	free(line);
	return shorter;
}

static void check_lines(struct check *check, const struct multi_prog *file)
{
	FILE *out = check->complaints.out;

	for (size_t index = 0; index < file->entries.count;) {
		size_t first = index;
		AUTO_FREE char *written = take_line(&check->complaints, file, &index);
		AUTO_FREE char *corrected = check_line(check, written);

		if (!*corrected)
			fprintf(out, "    Remove the line.\n");
		else if (index > first + 1 || strcmp(corrected, written) != 0)
			fprintf(out, "    The corrected line:\n    %s\n", corrected);
	}
}

static void check_gaps(struct check *check)
{
	size_t count = check->line_of_rank.count;
	AUTO_FREE bool *missing = allocate(count, sizeof(*missing));

	if (check->rest_line || check->lacks_ranks)
		return;
	for (size_t rank = 0; rank < count; rank++)
		missing[rank] = !check->line_of_rank.items[rank];

	AUTO_FREE char *gap = rank_list_format(missing, count);

	if (!count)
		complaints_fault(&check->complaints, "no line names a rank and its program");
	else if (*gap)
		complaints_fault(
			&check->complaints,
			"gap: no line is for %s %s; add to a line's list, or add the line\n"
			"    %s PROGRAM",
			strpbrk(gap, ",-") ? "ranks" : "rank", gap, gap);
}

static void print_summary(const struct check *check)
{
	const struct complaints *complaints = &check->complaints;
	size_t count = check->line_of_rank.count ?: 1;

	if (complaints->faults)
		fprintf(complaints->out, "%s: %d fault%s\n", complaints->path, complaints->faults,
			complaints->faults == 1 ? "" : "s");
	else
		fprintf(complaints->out, "%s: no faults, for %zu%s task%s\n", complaints->path,
			count, check->rest_line ? " or more" : "",
			count == 1 && !check->rest_line ? "" : "s");
}

/* What the first line shows the file to be, if that is no --multi-prog file. */
static const char *other_kind(const struct multi_prog *file)
{
	const char *first = file->entries.count ? file->entries.items->ranks : "";

	if (has_prefix(file->text, "\177ELF"))
		return "a program";
	if (has_prefix(file->text, "SQLite format"))
		return "a report or another database";
	if (has_prefix(file->text, "#!") || strstr(file->text, "#SBATCH"))
		return "a script; `trace --dry-run SCRIPT` shows its launcher lines";
	if (first[0] == '-' && isalpha((unsigned char)first[strspn(first, "-")]))
		return "a file for mpirun's --app or mpiexec's -configfile, since its lines begin "
		       "with options; `trace --dry-run mpirun --app FILE` shows its ranks";
	if (strstr(file->text, " slots=") || strstr(file->text, " slot="))
		return "a host file or a rank file";
	return NULL;
}

/* A correction for a file of another kind would only spoil it. */
static bool check_kind(struct complaints *complaints, const struct multi_prog *file)
{
	const char *kind = other_kind(file);

	vector_for_each(entry, &file->entries)
		if (strlen(file->text) == file->size &&
		    !entry->ranks[strspn(entry->ranks, "0123456789,-*")])
			return true;
	if (kind)
		complaints_fault(complaints, "this is not a file for `srun --multi-prog`, but %s",
				 kind);
	return !kind;
}

int launcher_check_multi_prog(FILE *out, const char *path)
{
	struct check check = {.complaints = {.out = out, .path = path}};
	struct multi_prog file;

	if (multi_prog_read(path, &file) < 0)
		return -1;

	bool is_multi_prog = check_kind(&check.complaints, &file);

	if (is_multi_prog && file.size > MULTI_PROG_OLD_MAX_BYTES)
		complaints_note(
			&check.complaints,
			"before Slurm 25.05.2 srun takes at most %d bytes, and this file has "
			"%zu; ranges and %%t make it shorter",
			MULTI_PROG_OLD_MAX_BYTES, file.size);
	if (is_multi_prog && check_encoding(&check.complaints, &file)) {
		check_line_ends(&check.complaints, file.text);
		check_lines(&check, &file);
		check.complaints.line_number = 0;
		check_gaps(&check);
	}
	print_summary(&check);
	free(check.line_of_rank.items);
	multi_prog_free(&file);
	return check.complaints.faults;
}
