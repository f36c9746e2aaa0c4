/* Prints an analysis: the findings, then efficiency, coupling and the critical path's profile. */
#pragma once

#include "analysis/analysis.h"

/* `report` is the user's name for it, for commands that can be pasted. */
void summary_print_text(FILE *file, struct analysis *analysis, const char *report);
void summary_print_json(FILE *file, struct analysis *analysis);

/* Only the findings. Without `report`, their queries are left out. */
void summary_print_findings(FILE *file, const struct analysis *analysis, const char *report);
