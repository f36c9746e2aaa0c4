/* Makes the same index the same step on all ranks that follow one leader. */
#pragma once

#include "analysis/iterations/iterations.h"

/* `loops` are by rank. Of windows, it keeps the iterations that all those ranks have. */
void number_alike(const struct model *model, struct loop *loops, const index_list *ranks,
		  const struct loop *lead);
