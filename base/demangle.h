#pragma once

/* A C++ symbol as the source has it, which the caller frees. NULL for any other. */
char *demangle(const char *symbol);
