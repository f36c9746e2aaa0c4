/* A function's name as its authors write it, for a sentence. */
#pragma once

/* Leaves out C++'s return type, parameters and template arguments, and what compilers add to the
 * names of copies; and gives a Fortran module's procedure as MODULE::NAME.
 * `file` is its source, or NULL. The caller frees the result. */
char *short_name(const char *function, const char *file);
