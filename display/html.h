/* Writes HTML and SVG. All text from a report goes into a page or a figure through here. */
#pragma once

#include <stdio.h>

/* As fprintf(), with these conversions only: %s for a text to be escaped, %m for markup, %d for an
 * int, %f for a double, %n for an int64_t as a count, %t as a time, %b as bytes, %i as it is. */
void html(FILE *out, const char *format, ...);
