#include "tracer/launchers/parsed_line.h"

#include "base/failure.h"
#include "tracer/launchers/multi_prog.h"
#include "tracer/launchers/section_file.h"

static const char *first_program(const section_list *sections)
{
	vector_for_each(section, sections)
		if (section_has_program(section))
			return section->words[section->program];
	return NULL;
}

static bool is_daemon(const char *program)
{
	AUTO_FREE char *path = format_text("/%s", program);

	for_each_launcher(launcher)
		if (launcher_name_matches(launcher->daemon_executables, path, NULL))
			return true;
	return false;
}

size_t launcher_first_option(const struct launcher_line *line)
{
	return line->launcher->has_subcommand ? launcher_subcommand_index(line->argv) + 1 : 1;
}

bool launcher_starts_tasks(const struct launcher_line *line)
{
	const struct launcher *launcher = line->launcher;
	section_list sections = {0};

	if (!launcher || !launcher->options)
		return launcher && launcher->refusal;

	bool understood =
		sections_parse(launcher, line->argv + launcher_first_option(line), &sections) == 0;
	const char *program = first_program(&sections);
	const char *variable = launcher->section_file_variable;
	bool starts = !understood || sections_option(&sections, launcher->options->section_file) ||
		      (program ? !is_daemon(program) : variable && getenv(variable));

	if (sections_option(&sections, launcher->options->no_tasks))
		starts = false;
	sections_free(&sections);
	return starts;
}

static size_t find_first_multi_prog(const struct parsed_line *parsed)
{
	bool (*starts_multi_prog)(const struct section *) = parsed->launcher->starts_multi_prog;
	size_t index = 0;

	while (index < parsed->sections.count &&
	       !(starts_multi_prog && starts_multi_prog(&parsed->sections.items[index])))
		index++;
	return index;
}

int parsed_line_read(const struct launcher_line *line, struct parsed_line *parsed)
{
	const struct launcher *launcher = line->launcher;

	*parsed = (struct parsed_line){.launcher = launcher};
	if (!launcher->options)
		return fail("%s", launcher->refusal ?: "it starts no tasks");
	if (sections_parse(launcher, line->argv + launcher_first_option(line), &parsed->sections) <
	    0)
		return -1;
	parsed->first_multi_prog = find_first_multi_prog(parsed);
	parsed->file_option = sections_option(&parsed->sections, launcher->options->section_file);

	const char *path = parsed->file_option ? parsed->file_option->value : NULL;
	bool has_program = first_program(&parsed->sections);

	if (!path)
		return has_program ? 0 : fail("%s's command line names no program", launcher->name);
	if (has_program)
		return fail(
			"%s has programs both on its command line and in %s; keep to one of them",
			launcher->name, path);
	if (section_file_read(launcher, path, &parsed->file_words) < 0)
		return -1;
	return sections_parse(launcher, parsed->file_words.items, &parsed->file_sections);
}

long parsed_line_task_count(const struct parsed_line *parsed, const struct section *section)
{
	const struct option_use *use =
		section_option(section, parsed->launcher->options->task_count);
	const char *variable =
		parsed->sections.count == 1 ? parsed->launcher->task_count_variable : NULL;
	const char *text = use ? use->value : variable ? getenv(variable) : NULL;
	long count = text ? strtol(text, NULL, 10) : 0;

	return count > 0 && count <= MULTI_PROG_MAX_TASKS ? count : 0;
}

struct launch_outline launcher_outline(const struct launcher_line *line)
{
	struct launch_outline outline = {0};
	struct parsed_line parsed;
	long sum = 0;

	if (parsed_line_read(line, &parsed) == 0) {
		bool all_are_counted = true;

		vector_for_each(section, parsed_line_task_sections(&parsed)) {
			sum += parsed_line_task_count(&parsed, section);
			all_are_counted &= parsed_line_task_count(&parsed, section) > 0;
		}
		outline.task_count = all_are_counted && sum <= INT_MAX ? (int)sum : 0;
		outline.returns_early =
			sections_option(&parsed.sections, line->launcher->options->returns_early);
	}
	parsed_line_free(&parsed);
	return outline;
}

void parsed_line_free(struct parsed_line *parsed)
{
	sections_free(&parsed->sections);
	sections_free(&parsed->file_sections);
	text_list_free(&parsed->file_words);
}

static int check_options(const struct launcher *launcher, const section_list *sections)
{
	const struct option_use *use;

	if ((use = sections_option(sections, launcher->options->ships_program)))
		return fail("%s's option '%s' would copy `trace` to the nodes instead of the "
			    "program; leave it out, and run the program from a shared folder",
			    launcher->name, use->name);
	if ((use = sections_option(sections, launcher->options->renames_program)))
		return fail("%s's option '%s' would apply to `trace` instead of the program; leave "
			    "it out",
			    launcher->name, use->name);
	if ((use = sections_option(sections, launcher->options->container)))
		return fail("with %s's option '%s' the tasks may not see `trace`; mount it in the "
			    "container, and put it just before the program",
			    launcher->name, use->name);
	return 0;
}

int parsed_line_check_wrappable(const struct parsed_line *parsed)
{
	if (parsed->launcher->check_wrappable && parsed->launcher->check_wrappable(parsed) < 0)
		return -1;
	if (check_options(parsed->launcher, &parsed->sections) < 0)
		return -1;
	return check_options(parsed->launcher, &parsed->file_sections);
}
