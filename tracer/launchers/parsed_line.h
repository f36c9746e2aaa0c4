/* A launcher's line taken apart, with the file of sections that it names. */
#pragma once

#include "tracer/launchers/sections.h"

struct launch {
	const struct dialect *dialect;
	section_list sections;

	const struct option_use *file_option; /* --app or -configfile, or NULL */
	text_list file_words;
	section_list file_sections;

	/* From this section on, srun takes the program for a --multi-prog file. */
	size_t first_multi_prog;
};

/* Whatever the result, the caller frees the launch. */
int launch_read(const struct launcher_line *line, struct launch *launch);
void launch_free(struct launch *launch);

/* Fails, with the reason, if a wrapper before the programs would change what the launcher does. */
int launch_check_wrappable(const struct launch *launch);

static inline bool launch_is_multi_prog(const struct launch *launch, const struct section *section)
{
	return section >= launch->sections.items + launch->first_multi_prog &&
	       section < launch->sections.items + launch->sections.count;
}
