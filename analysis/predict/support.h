/* Whether a record can carry a prediction. Each function fails with the reason why not. */
#pragma once

#include "analysis/predict/subject.h"

int support_check_record(const struct model *model);

/* These add to the subject's assumptions what is in doubt, but too small for a refusal. */
int support_check_replay(struct subject *subject);
int support_check_cores(struct subject *subject);
