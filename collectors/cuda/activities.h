/* Device work: takes CUPTI's activity buffers, on whichever thread delivers them, and writes their
 * records. */
#pragma once

#include <stdbool.h>

#include "common/ticks.h"

#define FLUSH_PERIOD_NS (100 * NS_PER_MS)

/* Returns false, and says why in the report, if no kernel will be recorded. */
bool activities_start(void);

/* For when the program first asks for unified memory. Only the first call counts. */
void activities_follow_migrations(void);

/* Has CUPTI deliver the work that has ended. */
void activities_flush(void);

/* Has it deliver the rest too, and reports what was lost. */
void activities_finish(void);

void activities_disable(void);
