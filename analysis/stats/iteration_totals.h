/* The table of iteration_totals.sql. */
#pragma once

#include "analysis/stats/selection.h"

struct iteration_choice {
	const struct selection *selection;
	const char *marker; /* what --iteration gives, or NULL */
};

/* Has it made when a query first names it. The choice must last until then. */
void iteration_totals_offer(struct iteration_choice *choice);
