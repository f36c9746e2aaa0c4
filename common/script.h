/* A script is a program of its own name: `python3 ocean.py` is ocean.py, and `python3 -m ocean` is
 * ocean. Nothing here allocates, and the results point into the arguments. */
#pragma once

/* The base name of the script or module that an interpreter runs. NULL if `interpreter`, a base
 * name, is none, or if it takes its code from the command line or from standard input. */
const char *script_name(const char *interpreter, char *const argv[]);

struct program_names {
	const char *program;
	const char *executable; /* a script's interpreter; otherwise the same as `program` */
};

/* `started_as` is the base name of the file that was given to exec. */
struct program_names program_names_of(const char *started_as, char *const argv[]);
