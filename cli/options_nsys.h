/* The flags of `nsys profile` that are not among our own, so that its command lines run. */
#pragma once

#include "base/memory.h"
#include "cli/arguments.h"

typedef VECTOR(struct option_row) option_list;

/* Adds a row for each flag that changes nothing here. It warns unless what it asks for is so. */
void add_nsys_options(option_list *options);

int take_environment(void *context, const char *assignments);

/* Adds the words of a --command-file, which are split and quoted as for a shell. */
int read_command_file(const char *path, text_list *words);
