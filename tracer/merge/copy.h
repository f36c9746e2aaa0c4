/* Copies reports into a merged one. The catalog's column types say which values get new numbers
 * and which are moved onto the merged clock, so no table needs code of its own. */
#pragma once

#include "tracer/clock/alignment.h"

enum {
	COPY_BAD_INPUT = -2,
};

struct copier *copier_new(sqlite3 *merged, struct alignment *alignment);
void copier_free(struct copier *copier);

/* Within a transaction, which it ends and begins anew. Returns 0; or COPY_BAD_INPUT, which may
 * leave a part of the input behind; or -1 if the merged report cannot be written. */
int copier_add(struct copier *copier, const char *path, int clock_input);
