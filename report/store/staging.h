/* A report takes hundreds of writes, and the job holds its nodes meanwhile. So where each write is
 * slow, the report is built in the temporary folder, and then copied with one. */
#pragma once

#include <stdint.h>

/* Returns an empty file in which to build what is meant for the empty file `target`, or NULL if
 * that is best built in place. It is valid until scratch_remove(). */
const char *staging_begin(const char *target, int64_t expected_bytes);

/* Copies the finished file to `target`. */
int staging_copy(const char *staged, const char *target);
