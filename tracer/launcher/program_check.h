/* Whether the programs of a task's command could start. */
#pragma once

#include "tracer/launcher/findings.h"

/* Checks the first word, and those that the wrappers before them will run. */
void program_check_command(struct findings *findings, char *const command[]);
