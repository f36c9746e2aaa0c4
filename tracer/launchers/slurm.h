/* What the checks of --multi-prog files need from slurm.c. */
#pragma once

/* Where Slurm would find the program. The caller frees the path, which may name nothing. */
char *slurm_find_program(const char *name);
