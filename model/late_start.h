/* A call that is under way when a window opens is recorded only if it returns, and in older reports
 * not at all. Then it is not known whether the rank was in MPI until its first event, and that time
 * counts as outside it. */
#pragma once

#include "model/model.h"

/* Says so if it is more than a twentieth of any rank's recorded time; else NULL. The events must
 * have been counted. The caller frees it. */
char *late_start_warning(const struct model *model);
