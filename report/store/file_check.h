/* Finds the faults of a database's file that SQLite would misname, overlook or wait on. */
#pragma once

/* Fails, with the cause, unless the path is a readable regular file that has all of its pages. */
int database_check_file(const char *path);
