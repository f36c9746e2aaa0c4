/* The names that a pattern of -o stands for. */
#pragma once

#include <stdbool.h>

struct output_name {
	char *before_number;
	char *after_number; /* NULL without %n */
	bool may_differ;    /* from one task to another */
};

int output_name_expand(const char *pattern, struct output_name *name);
void output_name_free(struct output_name *name);

/* The name to try as number 1, 2 and so on. The caller frees it. */
char *output_name_numbered(const struct output_name *name, int number);
