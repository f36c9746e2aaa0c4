/* What a launcher's file says about it. Only `name` is required.
 *
 * To add a launcher, write a file that defines an array of these, ended by an empty one, and name
 * the array in known.c. A list is names joined by spaces. The lists of options join those of
 * several releases: an option that a release lacks does no harm there, since the launcher refuses
 * it, wrapped or not.
 */
#pragma once

#include "tracer/launchers/launcher.h"

struct parsed_line;
struct section;

/* What a word with one dash can be. */
enum single_dash {
	DASH_NAME,	      /* a whole name, as with two dashes */
	DASH_LETTERS,	      /* -abc and -n4, as getopt has them */
	DASH_NAME_OR_LETTERS, /* a whole name, or else -abc with values in words of their own */
};

struct option_syntax {
	enum single_dash single_dash;
	bool abbreviates; /* any clear start of a long name will do */
	bool ignores_case;
	bool lacks_sections; /* ":" is an argument like any other */
	bool joins_pairs;    /* an option with two values also takes NAME=VALUE as one word */
};

/* Names without their dashes. */
struct option_lists {
	/* How many words each one takes. */
	const char *no_value;
	const char *optional_value; /* only ever in the option's own word */
	const char *one_value;
	const char *two_values;

	/* What some of those mean. */
	const char *task_count;
	const char *section_file;    /* names a file with a section on each line */
	const char *no_tasks;	     /* the launcher only prints something, or starts daemons */
	const char *ships_program;   /* the first word is copied to the nodes */
	const char *renames_program; /* the first word is changed, or given to a tool */
	const char *returns_early;   /* the launcher ends before its tasks do */
	const char *container;	     /* the tasks see another file system */
};

/* How the file that `section_file` names is read. */
struct section_file_rules {
	bool splits_at_tabs;
	bool continues_lines;	/* after a backslash */
	bool keeps_comments;	/* one that follows a command may be taken for arguments */
	bool colon_is_argument; /* and does not end a section */
	size_t max_words;	/* of a copy; 0 if the lines must move to the command line */

	/* Where a line's comment starts, or else its end. Without this, at the first '#'. */
	size_t (*comment_start)(const char *line);

	/* A word that would mean something else if the lines stood on the command line, or NULL. */
	const char *(*obstacle_to_moving)(const struct parsed_line *parsed);
};

struct launcher {
	const char *name;  /* the command, as users know it */
	const char *maker; /* completes "NAME is ..." */

	/* How it is recognised. */
	const char *executables;	/* patterns for launcher_name_matches() */
	const char *daemon_executables; /* those that a lone MPI process may start */
	const char *front_ends;		/* base names of commands that only start ... */
	const char *behind_front_ends;	/* ... the executable of this name in their folder */
	const char *usual_names;	/* patterns for commands that are likely to be launchers */
	/* Decides among launchers with the same executable; the first that agrees is taken. */
	bool (*owns_line)(const struct launcher_line *line);

	/* Its command line. */
	const char *refusal; /* why its tasks are never wrapped, and the cure */
	bool has_subcommand; /* after which its options begin */
	struct option_syntax syntax;
	const struct option_lists *options; /* NULL if the line is never read */
	struct section_file_rules section_file;
	const char *task_count_variable;   /* counts for a line with one section */
	const char *section_file_variable; /* names a file that we do not follow */
	bool sections_share_program;	   /* one without a program runs that of the next */

	/* Whether the first word after the options names a --multi-prog file from this section on.
	 */
	bool (*starts_multi_prog)(const struct section *section);
	/* Fails, with the reason, for any further case in which a wrapper would change the job. */
	int (*check_wrappable)(const struct parsed_line *parsed);
	/* Appends options that make up for the wrapper, which go before the section's own. */
	void (*add_options)(const struct parsed_line *parsed, const struct section *section,
			    text_list *out);

	/* A warning for a command that starts it in a way that hides its tasks; else NULL. */
	const char *(*caveat)(char *const command[]);

	/* Its tasks. */
	const char *task_parents; /* how the names of the processes that start them begin */
	/* A traced process that starts a program with a new value of this starts a task. */
	const char *task_variable;
	const char *option_for_trace; /* which its line needs, for `trace` to be the program */
	bool is_tried_first; /* its `identify` itself makes sure that no other launcher is nearer */
	bool (*identify)(struct task_identity *identity);
	/* Does for the words after the wrapper what the launcher would have done for them. */
	int (*prepare_task)(struct task_command *command);
};

/* Steps through all launchers, from NULL to NULL. */
const struct launcher *launcher_next(const struct launcher *launcher);

#define for_each_launcher(each)                                                                    \
	for (const struct launcher *(each) = launcher_next(NULL); (each);                          \
	     (each) = launcher_next(each))
