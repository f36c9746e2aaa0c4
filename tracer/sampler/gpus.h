/* --gpu-metrics-devices: watches the host's GPUs, on a thread of its own. Of a run's tasks on a
 * host, one watches each GPU at a time. */
#pragma once

#include "common/session.h"

void gpus_start(const struct session *session);
void gpus_finish(void);
