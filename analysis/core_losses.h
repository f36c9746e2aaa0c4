/* How long ranks were ready to work and had no core. What a rank lacks while it only waits for
 * another does it no harm. */
#pragma once

#include "analysis/scope.h"
#include "analysis/waits.h"

struct core_loss {
	int64_t waited_ns[PHASES];
	int64_t harm_ns[PHASES]; /* of that, outside its waits for other ranks */
	bool is_crowded;	 /* a finding says that it has too few cores */
};

/* By rank, of its main process's first thread. The caller frees it. */
struct core_loss *core_losses_find(const struct scope *scope, const struct waits *waits);

/* ", above all to rank 2 on core 0 of node1", if the report knows; else "". The caller frees it. */
char *core_rival_words(const struct model *model, uint32_t rank);
