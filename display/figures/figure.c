#include "display/figures/figure.h"

#include "base/failure.h"

const struct figure_kind *figure_kind_named(const char *name)
{
	static const struct figure_kind kinds[] = {
		{"timeline", figure_timeline, .needs_arrows = true},
		{"heat", .draw = figure_heat},
		{"matrix", figure_matrix, .shows_totals = true},
		{"iterations", figure_iterations, .needs_analysis = true},
	};

	for (size_t index = 0; index < COUNT_OF(kinds); index++)
		if (strcmp(kinds[index].name, name) == 0)
			return &kinds[index];
	fail("there is no figure `%s`; give " FIGURE_NAMES, name);
	return NULL;
}
