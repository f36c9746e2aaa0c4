/* Puts a wrapper before each task's program, wherever the launcher's line names it. */
#include "base/failure.h"
#include "tracer/launchers/files.h"
#include "tracer/launchers/multi_prog_copy.h"
#include "tracer/launchers/parsed_line.h"
#include "tracer/launchers/section_file.h"

struct wrapping {
	const struct parsed_line *parsed;
	char *const *wrapper;
	const char *copy_prefix;
};

static void add_words(text_list *out, char *const words[], size_t first, size_t end)
{
	for (size_t index = first; index < end && words[index]; index++)
		text_list_add(out, copy_text(words[index]));
}

static int wrap_section(const struct wrapping *wrapping, const struct section *section,
			text_list *out)
{
	char *const *words = section->words;
	size_t rest = section->program;

	if (section_has_program(section) && wrapping->parsed->launcher->add_options)
		wrapping->parsed->launcher->add_options(wrapping->parsed, section, out);
	add_words(out, words, section->first, section->program);
	if (!section_has_program(section))
		return 0;
	if (parsed_line_is_multi_prog(wrapping->parsed, section)) {
		char *copy = format_text("%s.%td.conf", wrapping->copy_prefix,
					 section - wrapping->parsed->sections.items);

		text_list_add(out, copy);
		rest++;
		if (multi_prog_copy(words[section->program], wrapping->wrapper, section->end - rest,
				    copy) < 0)
			return -1;
	} else {
		add_words(out, wrapping->wrapper, 0, SIZE_MAX);
	}
	add_words(out, words, rest, section->end);
	return 0;
}

static int wrap_sections(const struct wrapping *wrapping, const section_list *sections,
			 text_list *out)
{
	vector_for_each(section, sections) {
		if (section != sections->items)
			text_list_add(out, copy_text(":"));
		if (wrap_section(wrapping, section, out) < 0)
			return -1;
	}
	return 0;
}

/* The wrapped sections go into a copy of the file if that can spell them, and otherwise onto the
 * command line. */
static int place_file_words(const struct wrapping *wrapping, const text_list *file_words,
			    text_list *out)
{
	const struct parsed_line *parsed = wrapping->parsed;
	const struct option_use *option = parsed->file_option;
	char *const *words = parsed->sections.items->words;
	AUTO_FREE char *text = section_file_format(parsed->launcher, file_words, wrapping->wrapper);

	add_words(out, words, 0, option->first);
	add_words(out, words, option->end, SIZE_MAX);
	if (text) {
		text_list_add(out, format_text("--%s", option->name));
		text_list_add(out, format_text("%s.conf", wrapping->copy_prefix));
		return small_file_write(out->items[out->count - 1], text);
	}

	const struct section_file_rules *rules = &parsed->launcher->section_file;
	const char *obstacle = rules->obstacle_to_moving ? rules->obstacle_to_moving(parsed) : NULL;

	if (obstacle)
		return fail(
			"a copy of %s cannot hold the paths of `trace` and its output, and '%s' "
			"keeps the file's lines from moving to the command line; use paths "
			"without blanks, or fewer lines",
			option->value, obstacle);
	vector_for_each(word, file_words)
		text_list_add(out, copy_text(*word));
	return 0;
}

static int wrap_parsed(const struct wrapping *wrapping, text_list *out)
{
	const struct parsed_line *parsed = wrapping->parsed;
	text_list file_words = {0};

	if (parsed_line_check_wrappable(parsed) < 0)
		return -1;
	if (!parsed->file_sections.count)
		return wrap_sections(wrapping, &parsed->sections, out);

	int result = wrap_sections(wrapping, &parsed->file_sections, &file_words);

	if (result == 0)
		result = place_file_words(wrapping, &file_words, out);
	text_list_free(&file_words);
	return result;
}

int launcher_wrap(const struct launcher_line *line, char *const wrapper[], const char *copy_prefix,
		  text_list *wrapped)
{
	struct parsed_line parsed;
	struct wrapping wrapping = {&parsed, wrapper, copy_prefix};
	int result = parsed_line_read(line, &parsed);

	add_words(wrapped, line->argv, 0, launcher_first_option(line));
	if (result == 0)
		result = wrap_parsed(&wrapping, wrapped);
	if (result < 0)
		text_list_free(wrapped);
	parsed_line_free(&parsed);
	return result;
}

int launcher_task_command(const struct launcher *launcher, char *const words[],
			  struct task_command *command)
{
	*command = (struct task_command){0};
	add_words(&command->words, words, 0, SIZE_MAX);
	if (command->words.count && launcher && launcher->prepare_task &&
	    launcher->prepare_task(command) < 0)
		return -1;
	if (!command->words.count)
		return fail("the task has no program");
	if (!command->file)
		command->file = copy_text(command->words.items[0]);
	return 0;
}

void task_command_free(struct task_command *command)
{
	free(command->file);
	text_list_free(&command->words);
}
