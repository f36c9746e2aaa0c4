/* Splits a launcher's words into sections: OPTIONS PROGRAM ARGUMENTS, joined by ":". */
#pragma once

#include "tracer/launchers/definition.h"

enum {
	OPTION_NAME_BYTES = 48,
};

struct option_use {
	char name[OPTION_NAME_BYTES]; /* as the launcher spells it, if it is known */
	const char *value;	      /* the first, or NULL */
	size_t first;		      /* it fills the words from `first` to just before `end` */
	size_t end;
};

struct section {
	char *const *words; /* which the indexes count; not the section's own */
	VECTOR(struct option_use) options;
	size_t first;
	size_t program; /* equals `end` if there is none */
	size_t end;
};

typedef VECTOR(struct section) section_list;

/* Appends the sections of `words`. Fails where an unknown option leaves the program in doubt; the
 * options before that one are then in the list. */
int sections_parse(const struct launcher *launcher, char *const words[], section_list *sections);

void sections_free(section_list *sections);

/* The last use of any option in the list `names`, or NULL. */
const struct option_use *section_option(const struct section *section, const char *names);
const struct option_use *sections_option(const section_list *sections, const char *names);

static inline bool section_has_program(const struct section *section)
{
	return section->program < section->end;
}
