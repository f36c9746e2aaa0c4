/* Numbers and names as people read and write them. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Returned by value, so that words_duration(ns).text can be an argument of printf(). */
struct short_text {
	char text[32];
};

/* Three digits and a unit: "12.3 ms". */
struct short_text words_duration(int64_t ns);
struct short_text words_bytes(int64_t bytes);

/* Reads "1.5s", "20ms", "3us", "2m", or a plain number of nanoseconds. */
int words_parse_duration(const char *text, int64_t *ns);

/* Reads the value of --time, FROM/TO. An end that is left out keeps its value. */
int words_parse_span(const char *text, int64_t *from, int64_t *to);

/* A copy that is valid UTF-8, escaped as in reports if the text was not. The caller frees it. */
char *words_valid(const char *text);

/* Valid UTF-8 on one line, with escapes for what would steer a terminal. The caller frees it. */
char *words_printable(const char *text);

/* Prints that in lines of 100 columns, after `lead` on the first and as much space on the others.
 */
void words_print_wrapped(FILE *file, const char *lead, const char *raw);

/* As words_valid(), in the quotes of JSON. The caller frees it. */
char *words_json(const char *text);
