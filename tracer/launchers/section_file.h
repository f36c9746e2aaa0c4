/* Files with a section on each line: mpirun's --app and hydra's -configfile. They have no quoting:
 * a word ends at a blank. */
#pragma once

#include "tracer/launchers/definition.h"

/* Gives the file's words, with ":" between its lines, as they would stand on a command line. */
int section_file_read(const struct launcher *launcher, const char *path, text_list *words);

/* The text of a file for `words`, which the caller frees; or NULL if the launcher would not read
 * the same words from it. Those that came from no such file are also in `added`. */
char *section_file_format(const struct launcher *launcher, const text_list *words,
			  char *const added[]);

/* The rule for files in which only a whole line can be a comment. */
size_t whole_line_comment_start(const char *line);
