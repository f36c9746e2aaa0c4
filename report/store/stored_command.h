/* Reports and logs of the first release name a script after its interpreter. They hold the command
 * too, but as one text, so that a blank within a word looks like one between words. */
#pragma once

#include <stdbool.h>

/* Whether the command shows beyond doubt that the program was a script or its interpreter. If so,
 * gives both names, which the caller frees. */
bool stored_command_names(const char *program, const char *command, char **script,
			  char **interpreter);
