/* Finds the launcher lines of a shell script by reading it, and so only the plain ones. */
#pragma once

#include "base/memory.h"

struct script_line {
	char *place;	 /* "FILE:LINE" */
	text_list words; /* empty if only the running script can tell them */
};

typedef VECTOR(struct script_line) script_line_list;

/* Appends the lines of the script at `path`, and of the scripts that it calls. Any other file has
 * none. */
void script_lines_find(const char *path, script_line_list *lines);

void script_lines_free(script_line_list *lines);
