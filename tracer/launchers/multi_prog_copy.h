/* A copy of a --multi-prog file in which every task starts with a wrapper.
 *
 * The wrapper usually goes into each line, and Slurm reads the rest as ever. Where that would pass
 * one of Slurm's limits, the copy has one line for all ranks, whose words after the wrapper are
 * MULTI_PROG_LOOKUP FILE RANK; each task then looks its command up in FILE, a plain copy.
 */
#pragma once

#include "base/memory.h"

#define MULTI_PROG_LOOKUP "--multi-prog"

/* `extra_words` is how many arguments srun will add to each command. */
int multi_prog_copy(const char *path, char *const wrapper[], size_t extra_words,
		    const char *copy_path);

/* `words` are FILE RANK ARGUMENTS. */
int multi_prog_look_up(char *const words[], text_list *command);
