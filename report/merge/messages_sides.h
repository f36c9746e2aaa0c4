/* Lists the sides of a report's messages. They are the rows of the view _mpi_sides, which SQLite
 * takes ten times as long to make; a test holds the two to each other. */
#pragma once

#include "report/store/scanner.h"

/* A row of that view: a send or a receive, in its process's own terms. */
struct own_side {
	int64_t is_receive;
	int64_t thread;
	int64_t event;
	int64_t other_event;
	int64_t comm;
	int64_t peer;
	int64_t tag;
	int64_t bytes;
	int64_t sequence;
	int64_t time;
};

/* Returns 0, or -1 to stop. */
typedef int own_side_visitor(void *context, const struct own_side *side);

/* `tables` are those of `db`. It takes up to four bits of memory for each event. */
int sides_list(sqlite3 *db, const struct table_file *tables, own_side_visitor *visit,
	       void *context);

/* Readies an input for SQL on its calls and requests. It may lack the views, and a table that it
 * lacks has no rows. Few inputs need this, which is slow. */
int sides_prepare_sql(sqlite3 *db, const struct table_file *tables);
