/* A launcher's line taken apart, with the file of sections that it names. */
#pragma once

#include "tracer/launchers/sections.h"

struct parsed_line {
	const struct launcher *launcher;
	section_list sections;

	const struct option_use *file_option; /* --app or -configfile, or NULL */
	text_list file_words;
	section_list file_sections;

	/* From this section on, srun takes the program for a --multi-prog file. */
	size_t first_multi_prog;
};

/* The index in `line->argv` of the word after the command and its subcommand. */
size_t launcher_first_option(const struct launcher_line *line);

/* Whatever the result, the caller frees the line. */
int parsed_line_read(const struct launcher_line *line, struct parsed_line *parsed);
void parsed_line_free(struct parsed_line *parsed);

/* Fails, with the reason, if a wrapper before the programs would change what the launcher does. */
int parsed_line_check_wrappable(const struct parsed_line *parsed);

/* 0 if only the launcher can tell. */
long parsed_line_task_count(const struct parsed_line *parsed, const struct section *section);

/* The sections that name the programs: the file's, if there is one. */
static inline const section_list *parsed_line_task_sections(const struct parsed_line *parsed)
{
	return parsed->file_sections.count ? &parsed->file_sections : &parsed->sections;
}

static inline bool parsed_line_is_multi_prog(const struct parsed_line *parsed,
					     const struct section *section)
{
	return section >= parsed->sections.items + parsed->first_multi_prog &&
	       section < parsed->sections.items + parsed->sections.count;
}
