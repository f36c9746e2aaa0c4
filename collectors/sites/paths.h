/* Hands return addresses to the namer, a process outside the program. So no debug information is
 * read here. Any thread may call these, and they keep errno. */
#pragma once

#include "collectors/sites/python_calls.h"
#include "collectors/sites/walk.h"
#include "records.h"

/* Asks for the names of a path that this process has not asked about before. The caller fills
 * `path` except for its frames. `python` may be NULL. */
void path_ask(struct record_code_path path, const struct walk *walk,
	      const struct python_calls *python);

/* The same for a call site. Its file and address are recorded at once, in case of a kill. */
void path_ask_site(const void *address);

/* Gives the namer time to answer, for a program that may be about to bring its job down. */
void paths_await(void);
