/* Makes a program's bytes into text that every reader of SQL, JSON and CSV accepts. */
#pragma once

#include <stddef.h>

/* Returns valid UTF-8, which the caller frees. A byte that is not part of it becomes U+FFFD and
 * two hex digits. So do the bytes of U+FFFD itself, so that different texts stay different. */
char *utf8_escape(const char *bytes);
