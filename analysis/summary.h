/* Prints an analysis: the findings, then efficiency, coupling and the critical path's profile. */
#pragma once

#include "analysis/path_shares.h"

/* `report` is the user's name for it, for commands that can be pasted. */
void summary_print_text(FILE *file, struct analysis *analysis, const char *report);
void summary_print_json(FILE *file, struct analysis *analysis);

/* Only the findings. Without `report`, their queries are left out. */
void summary_print_findings(FILE *file, const struct analysis *analysis, const char *report);

/* Lines of the text, which the overview has too. The caller frees them. The first two are NULL if
 * there is nothing to say. */
char *summary_gain_words(const struct finding *finding);
char *summary_loop_words(const struct analysis *analysis, uint32_t rank);
char *summary_path_words(const struct model *model, const struct path_shares *path);
