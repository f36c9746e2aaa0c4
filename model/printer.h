/* Prints the rows of statements as a table, as CSV or as JSON, in memory that does not grow with
 * their number. Whatever bytes a value holds, the output is valid UTF-8. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum print_format {
	PRINT_TABLE,
	PRINT_CSV,
	PRINT_JSON, /* one array, with an object for each row of all the statements */
};

/* The caller sets the fields before the blank line, and may change them between statements. */
struct printer {
	FILE *file;
	enum print_format format;
	const char *title;  /* a line above a table */
	const char *report; /* in JSON, the value of a first key "report" */
	bool with_units; /* a table shows the columns *_ns and *bytes as "1.20 ms" and "3.00 MB" */
	bool is_plain;	 /* a table is only its values, with a blank between them */
	bool skip_empty; /* no rows, no heading */
	int64_t row_limit; /* of a table, which then says how many it left out; 0 for none */

	int64_t rows; /* so far */
	bool has_printed;
};

int print_format_parse(const char *name, enum print_format *format);

/* Steps the statement to its end. Returns -1 if that fails. */
int printer_rows(struct printer *printer, sqlite3_stmt *statement);

/* Writes one column of the statement's current row. */
void printer_json_value(FILE *file, sqlite3_stmt *statement, int column);

/* Ends the output. Returns -1 if any of it could not be written. */
int printer_finish(struct printer *printer);
