#include "tracer/launchers/multi_prog_copy.h"

#include <stdio.h>

#include "base/failure.h"
#include "tracer/launchers/files.h"
#include "tracer/launchers/multi_prog.h"

/* The words, each followed by a space. */
static char *spell(char *const words[], size_t *count)
{
	char *text;
	size_t size;
	FILE *out = must_have(open_memstream(&text, &size));

	for (*count = 0; words[*count]; ++*count) {
		AUTO_FREE char *quoted = multi_prog_quote(words[*count]);

		fprintf(out, "%s ", quoted);
	}
	fclose(out);
	return must_have(text);
}

static bool entry_has_room(const struct multi_prog_entry *entry, size_t bytes, size_t words)
{
	text_list own = {0};

	multi_prog_words(entry->command, 0, 0, &own);
	words += own.count;
	text_list_free(&own);
	return words < MULTI_PROG_MAX_WORDS &&
	       strcspn(entry->start, "\n") + bytes < MULTI_PROG_MAX_LINE_BYTES;
}

/* NULL if the result would pass a limit. Comments are left out, to make room. */
static char *wrap_each_line(const struct multi_prog *file, const char *wrapper, size_t added_words)
{
	char *text;
	size_t size;
	FILE *out = must_have(open_memstream(&text, &size));
	bool fits = true;

	vector_for_each(entry, &file->entries) {
		fprintf(out, "%s %s%.*s\n", entry->ranks, wrapper,
			(int)(entry->end - entry->command), entry->command);
		fits = fits && entry_has_room(entry, strlen(wrapper), added_words);
	}
	fclose(out);
	if (fits && size <= MULTI_PROG_OLD_MAX_BYTES)
		return must_have(text);
	free(text);
	return NULL;
}

/* Has the same highest rank and the same `*`, from which srun may take its task count. */
static char *wrap_with_lookup(const struct multi_prog *file, long named_ranks, const char *wrapper,
			      const char *plain_path)
{
	AUTO_FREE char *quoted = multi_prog_quote(plain_path);
	AUTO_FREE char *command = format_text("%s" MULTI_PROG_LOOKUP " %s %%t\n", wrapper, quoted);
	AUTO_FREE char *named = format_text("0-%ld %s", named_ranks - 1, command);
	bool has_rest = multi_prog_is_rest(file->entries.items[file->entries.count - 1].ranks);

	return format_text("%s%s%s", named_ranks ? named : "", has_rest ? "* " : "",
			   has_rest ? command : "");
}

static int write_copy(const struct multi_prog *file, long named_ranks, char *const wrapper[],
		      size_t extra_words, const char *copy_path)
{
	size_t wrapper_words;
	AUTO_FREE char *spelled = spell(wrapper, &wrapper_words);
	AUTO_FREE char *plain_path = format_text("%s.plain", copy_path);

	if (strchr(spelled, '\n'))
		return fail("a --multi-prog file cannot name a path with a line break");

	AUTO_FREE char *text = wrap_each_line(file, spelled, wrapper_words + extra_words);

	if (text)
		return small_file_write(copy_path, text);
	if (wrapper_words + 3 + extra_words >= MULTI_PROG_MAX_WORDS)
		return fail("Slurm's limit of %d words for a task leaves no room for `trace`",
			    MULTI_PROG_MAX_WORDS);
	text = wrap_with_lookup(file, named_ranks, spelled, plain_path);
	if (small_file_write(plain_path, file->text) < 0)
		return -1;
	return small_file_write(copy_path, text);
}

int multi_prog_copy(const char *path, char *const wrapper[], size_t extra_words,
		    const char *copy_path)
{
	struct multi_prog file;

	if (multi_prog_read(path, &file) < 0)
		return -1;

	long named_ranks = multi_prog_validate(&file);
	int result = named_ranks < 0
			     ? fail("srun will refuse %s, since %s; try `trace doctor %s`", path,
				    failure_message(), path)
			     : write_copy(&file, named_ranks, wrapper, extra_words, copy_path);

	multi_prog_free(&file);
	return result;
}

int multi_prog_look_up(char *const words[], text_list *command)
{
	struct multi_prog file;

	if (!words[0] || !words[1])
		return fail(MULTI_PROG_LOOKUP " needs a file and a rank");
	if (multi_prog_read(words[0], &file) < 0)
		return -1;

	long rank = strtol(words[1], NULL, 10);
	long offset;
	const struct multi_prog_entry *entry = multi_prog_find(&file, rank, &offset);
	int result = entry ? multi_prog_words(entry->command, rank, offset, command)
			   : fail("no line of %s is for rank %ld", words[0], rank);

	multi_prog_free(&file);
	for (words += 2; *words; words++)
		text_list_add(command, copy_text(*words));
	/* Slurm drops the words beyond its limit. */
	while (command->count > MULTI_PROG_MAX_WORDS) {
		free(command->items[--command->count]);
		command->items[command->count] = NULL;
	}
	return result;
}
