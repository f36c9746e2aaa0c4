/* Makes MPI's part of a report from what each process recorded in its own terms. Both functions
 * run once, on a report that is still being written. */
#pragma once

#include <sqlite3.h>

/* Gives communicators their identities, and pairs sends with receives. */
int messages_match(sqlite3 *db);

/* For a rank's own file, which is made while the job's allocation is still held: identifies the
 * communicators, and lets `messages` list each side by itself when it is asked. */
int messages_list_sides(sqlite3 *db);
