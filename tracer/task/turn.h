/* A task that is a script may call `trace` several times. Its calls are counted, so that the same
 * call of every task belongs to one run whatever the names are. */
#pragma once

#include "tracer/launchers/launcher.h"

/* From 1. Where the count cannot be kept, every call is the first. */
int take_turn(const struct task_identity *identity);
