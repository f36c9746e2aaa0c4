/* Whether the programs of a task's command could start. */
#pragma once

#include "tracer/launchers/complaints.h"

/* Checks the first word, and those that the wrappers before them will run. */
void program_check_command(struct complaints *complaints, char *const command[]);
