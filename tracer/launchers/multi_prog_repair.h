/* Works out what one line of a --multi-prog file was meant to say. */
#pragma once

#include "tracer/launchers/complaints.h"

/* Reports each slip in the line's spelling and order, and returns the line without them. The
 * caller frees it. */
char *multi_prog_repair(struct complaints *complaints, const char *line);
