/* Adds up the selected events, as the tables of totals.sql. */
#pragma once

#include "analysis/stats/selection.h"

/* Has each made when a query on the selection's connection first names it. */
void totals_offer(struct selection *selection);
