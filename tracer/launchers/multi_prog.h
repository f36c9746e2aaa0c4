/* The files of `srun --multi-prog`, read as Slurm reads them. srun checks the rank lists
 * (src/srun/multi_prog.c), and each task then splits its own line into words
 * (src/slurmd/slurmstepd/multi_prog.c). */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

#define MULTI_PROG_BLANKS " \t\r\v\f"

enum {
	MULTI_PROG_MAX_BYTES = 512 << 20,
	/* Before Slurm 25.05.2. A copy stays within this, so that every release takes it. */
	MULTI_PROG_OLD_MAX_BYTES = 60000,
	MULTI_PROG_MAX_LINE_BYTES = 16381,
	MULTI_PROG_MAX_WORDS = 127,
	/* Our own bound, far above any job, so that a slip of the finger costs no memory. */
	MULTI_PROG_MAX_TASKS = 1 << 22,
};

/* RANKS COMMAND, with the lines that continue it. The pointers are into the file's text. */
struct multi_prog_entry {
	int line_number;
	const char *start;
	const char *command;
	const char *end;
	char *ranks;
};

struct multi_prog {
	char *text;
	size_t size; /* above strlen(text) if the file holds a NUL */
	VECTOR(struct multi_prog_entry) entries;
};

struct rank_range {
	long first;
	long last;
};

typedef VECTOR(struct rank_range) range_list;

/* Finds the entries, and judges nothing. */
int multi_prog_read(const char *path, struct multi_prog *file);
void multi_prog_free(struct multi_prog *file);

/* Appends the ranges of a rank list, of which `*` has none. Fails for what srun refuses. */
int multi_prog_ranges(const char *ranks, range_list *ranges);

/* Fails at the first thing for which srun would refuse the file, whatever its task count.
 * Otherwise returns one more than the highest rank that it names. */
long multi_prog_validate(const struct multi_prog *file);

/* The entry for a rank, or NULL; `offset` is the rank's place in that entry's list. */
const struct multi_prog_entry *multi_prog_find(const struct multi_prog *file, long rank,
					       long *offset);

/* Appends the words of the command that starts at `text`, with %t and %o filled in. */
int multi_prog_words(const char *text, long rank, long offset, text_list *words);

/* A word as a file must spell it. The caller frees it. */
char *multi_prog_quote(const char *word);

static inline bool multi_prog_is_rest(const char *ranks)
{
	return ranks[0] == '*' && !ranks[1];
}
