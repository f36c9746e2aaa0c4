/* The table `path_totals` of path_totals.sql, made when a report first selects from it. */
#pragma once

#include "analysis/stats/selection.h"

void path_totals_offer(struct selection *selection);
