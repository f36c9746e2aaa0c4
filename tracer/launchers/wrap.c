/* Puts a wrapper before each task's program, wherever the launcher's line names it. */
#include "base/failure.h"
#include "common/choice.h"
#include "tracer/launchers/files.h"
#include "tracer/launchers/multi_prog_copy.h"
#include "tracer/launchers/parsed_line.h"
#include "tracer/launchers/section_file.h"

struct wrapping {
	const struct launch *launch;
	char *const *wrapper;
	const char *copy_prefix;
};

static void add_words(text_list *out, char *const words[], size_t first, size_t end)
{
	for (size_t index = first; index < end && words[index]; index++)
		text_list_add(out, copy_text(words[index]));
}

/* srun names a new job after its first word, which output files and dependencies may rely on. In an
 * allocation the option would hide the job's name from the tasks, so there the step is "trace". */
static void keep_job_name(const struct wrapping *wrapping, const struct section *section,
			  text_list *out)
{
	const struct launch *launch = wrapping->launch;

	if (launch->dialect->syntax == SYNTAX_GETOPT && !getenv("SLURM_JOB_ID") &&
	    !getenv("SLURM_JOB_NAME") && !sections_option(&launch->sections, "J job-name jobid"))
		text_list_add(out, format_text("--job-name=%s",
					       base_name(section->words[section->program])));
}

static int wrap_section(const struct wrapping *wrapping, const struct section *section,
			text_list *out)
{
	char *const *words = section->words;
	size_t rest = section->program;

	if (section_has_program(section))
		keep_job_name(wrapping, section, out);
	add_words(out, words, section->first, section->program);
	if (!section_has_program(section))
		return 0;
	if (launch_is_multi_prog(wrapping->launch, section)) {
		char *copy = format_text("%s.%td.conf", wrapping->copy_prefix,
					 section - wrapping->launch->sections.items);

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

/* An option for the whole job may be repeated in hydra's file, but not on its command line. */
static const char *hydra_obstacle(const struct launch *launch)
{
	vector_for_each(word, &launch->file_words)
		if (strchr(*word, '#'))
			return *word;
	vector_for_each(section, &launch->file_sections) {
		vector_for_each(use, &section->options)
			if (!names_include("n np wdir env envall envlist envnone genv",
					   use->name) &&
			    (sections_option(&launch->sections, use->name) ||
			     sections_option(&launch->file_sections, use->name) != use))
				return section->words[use->first];
	}
	return NULL;
}

/* A word that would mean something else if the file's lines stood on the command line, or NULL. */
static const char *obstacle_to_moving(const struct launch *launch)
{
	/* Beside a file these are for no section or for all, and otherwise for the first. */
	const struct option_use *use =
		sections_option(&launch->sections, "c n np x H host wd wdir path");

	if (launch->dialect->syntax == SYNTAX_HYDRA)
		return hydra_obstacle(launch);
	if (launch->dialect->syntax == SYNTAX_ORTE && use)
		return launch->sections.items->words[use->first];
	return NULL;
}

/* The wrapped sections go into a copy of the file if that can spell them, and otherwise onto the
 * command line. */
static int place_file_words(const struct wrapping *wrapping, const text_list *file_words,
			    text_list *out)
{
	const struct launch *launch = wrapping->launch;
	const struct option_use *option = launch->file_option;
	char *const *words = launch->sections.items->words;
	AUTO_FREE char *text = section_file_format(launch->dialect, file_words, wrapping->wrapper);

	add_words(out, words, 0, option->first);
	add_words(out, words, option->end, SIZE_MAX);
	if (text) {
		text_list_add(out, format_text("--%s", option->name));
		text_list_add(out, format_text("%s.conf", wrapping->copy_prefix));
		return small_file_write(out->items[out->count - 1], text);
	}

	const char *obstacle = obstacle_to_moving(launch);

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

static int wrap_launch(const struct wrapping *wrapping, text_list *out)
{
	const struct launch *launch = wrapping->launch;
	text_list file_words = {0};

	if (launch_check_wrappable(launch) < 0)
		return -1;
	if (!launch->file_sections.count)
		return wrap_sections(wrapping, &launch->sections, out);

	int result = wrap_sections(wrapping, &launch->file_sections, &file_words);

	if (result == 0)
		result = place_file_words(wrapping, &file_words, out);
	text_list_free(&file_words);
	return result;
}

int launcher_wrap(const struct launcher_line *line, char *const wrapper[], const char *copy_prefix,
		  text_list *wrapped)
{
	struct launch launch;
	struct wrapping wrapping = {&launch, wrapper, copy_prefix};
	int result = launch_read(line, &launch);

	text_list_add(wrapped, copy_text(line->argv[0]));
	if (result == 0)
		result = wrap_launch(&wrapping, wrapped);
	if (result < 0)
		text_list_free(wrapped);
	launch_free(&launch);
	return result;
}
