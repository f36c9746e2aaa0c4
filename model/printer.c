#include "model/printer.h"

#include <math.h>
#include <string.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/map.h"
#include "base/words.h"
#include "report/store/database.h"

enum {
	/* A table's widths are taken from this many rows, and no column is padded beyond so much.
	 */
	MEASURED_ROWS = 1000,
	WIDEST_COLUMN = 60,
};

int print_format_parse(const char *name, enum print_format *format)
{
	static const char *const names[] = {"table", "csv", "json"};

	for (size_t index = 0; index < COUNT_OF(names); index++) {
		if (strcmp(name, names[index]) == 0) {
			*format = (enum print_format)index;
			return 0;
		}
	}
	return fail("there is no format `%s`; choose table, csv or json", name);
}

/* Values. */

/* With the fewest digits that read back as the same number. */
static char *real_text(double value)
{
	char digits[32];

	if (isinf(value))
		return copy_text(value < 0 ? "-9e999" : "9e999");
	for (int precision = 15; precision <= 17; precision++) {
		snprintf(digits, sizeof(digits), "%.*g", precision, value);
		if (strtod(digits, NULL) == value)
			break;
	}
	return format_text("%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

static char *hex_text(const unsigned char *bytes, size_t size)
{
	char *text = allocate(2 * size + 1, 1);

	for (size_t index = 0; index < size; index++)
		sprintf(text + 2 * index, "%02x", bytes[index]);
	return text;
}

/* A NUL is shown as utf8_escape() shows any other byte that is no text. */
static char *text_with_nuls(const char *bytes, size_t size)
{
	sqlite3_str *text = sqlite3_str_new(NULL);

	for (const char *part = bytes; part <= bytes + size; part += strlen(part) + 1) {
		AUTO_FREE char *escaped = words_valid(part);

		sqlite3_str_appendf(text, "%s%s", part == bytes ? "" : "\uFFFD00", escaped);
	}

	char *copy = copy_text(must_have(sqlite3_str_value(text)));

	sqlite3_free(sqlite3_str_finish(text));
	return copy;
}

static char *value_text(sqlite3_stmt *statement, int column)
{
	int type = sqlite3_column_type(statement, column);

	if (type == SQLITE_FLOAT)
		return real_text(sqlite3_column_double(statement, column));

	const char *bytes = database_text(statement, column);
	size_t size = (size_t)sqlite3_column_bytes(statement, column);

	if (type == SQLITE_BLOB)
		return hex_text((const unsigned char *)bytes, size);
	if (type != SQLITE_TEXT)
		return copy_text(bytes);
	return strlen(bytes) == size ? words_valid(bytes) : text_with_nuls(bytes, size);
}

static bool is_number(int type)
{
	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

/* CSV. */

static void put_csv_field(FILE *file, const char *text, bool is_text, bool is_last)
{
	/* A spreadsheet would take it for a formula. */
	bool is_formula = is_text && *text && strchr("=+-@\t\r", *text);
	bool needs_quotes = is_text && (!*text || strpbrk(text, ",;\t\"\r\n"));

	if (needs_quotes)
		putc('"', file);
	if (is_formula)
		putc('\'', file);
	for (; *text; text++) {
		if (*text == '"')
			putc_unlocked('"', file);
		putc_unlocked(*text, file);
	}
	if (needs_quotes)
		putc('"', file);
	putc(is_last ? '\n' : ',', file);
}

static int print_csv(struct printer *printer, sqlite3_stmt *statement, const text_list *names)
{
	int count = (int)names->count;
	int result = sqlite3_data_count(statement) > 0;

	for (int column = 0; column < count; column++)
		put_csv_field(printer->file, names->items[column], true, column == count - 1);
	for (; result > 0 && !ferror(printer->file); result = database_step(statement)) {
		for (int column = 0; column < count; column++) {
			bool is_text = sqlite3_column_type(statement, column) == SQLITE_TEXT;
			AUTO_FREE char *text = value_text(statement, column);

			put_csv_field(printer->file, text, is_text, column == count - 1);
		}
		printer->rows++;
	}
	return result;
}

/* JSON. */

/* Readers keep one value for a key, so a name that comes again becomes "name:1". */
static text_list json_keys(const text_list *names)
{
	struct map uses = {0};
	text_list keys = {0};

	vector_for_each(name, names) {
		AUTO_FREE char *key = copy_text(*name);

		for (int repeat = 1; (*map_at(&uses, key, strlen(key)))++; repeat++) {
			free(key);
			key = format_text("%s:%d", *name, repeat);
		}
		text_list_add(&keys, words_json(key));
	}
	map_clear(&uses);
	return keys;
}

void printer_json_value(FILE *file, sqlite3_stmt *statement, int column)
{
	int type = sqlite3_column_type(statement, column);
	AUTO_FREE char *text =
		type == SQLITE_NULL ? copy_text("null") : value_text(statement, column);
	AUTO_FREE char *quoted = type == SQLITE_NULL || is_number(type) ? NULL : words_json(text);

	fputs(quoted ? quoted : text, file);
}

static int print_json(struct printer *printer, sqlite3_stmt *statement, const text_list *names)
{
	AUTO_FREE char *report = printer->report ? words_json(printer->report) : NULL;
	text_list keys = json_keys(names);
	int result = sqlite3_data_count(statement) > 0;

	for (; result > 0 && !ferror(printer->file); result = database_step(statement)) {
		fputs(printer->rows++ ? ",\n{" : "[{", printer->file);
		if (report)
			fprintf(printer->file, "\"report\": %s, ", report);
		for (size_t column = 0; column < keys.count; column++) {
			fprintf(printer->file, "%s%s: ", column ? ", " : "", keys.items[column]);
			printer_json_value(printer->file, statement, (int)column);
		}
		putc('}', printer->file);
	}
	text_list_free(&keys);
	return result;
}

/* Tables. */

struct table_column {
	int width;
	bool has_numbers;
	struct short_text (*unit)(int64_t);
};

static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static void put_table_rows(FILE *file, text_list *cells, const struct table_column *columns,
			   size_t count)
{
	for (size_t index = 0; index < cells->count; index++) {
		const struct table_column *column = &columns[index % count];
		const char *text = cells->items[index];
		int padding = column->width > width_of(text) ? column->width - width_of(text) : 0;
		bool is_last = index % count == count - 1;

		fprintf(file, "%*s%s%*s%s", column->has_numbers ? padding : 0, "", text,
			column->has_numbers || is_last ? 0 : padding, "", is_last ? "\n" : "  ");
	}
	text_list_free(cells);
}

static void add_table_row(text_list *cells, sqlite3_stmt *statement, struct table_column *columns)
{
	for (int index = 0; index < sqlite3_column_count(statement); index++) {
		bool is_numeric = is_number(sqlite3_column_type(statement, index));
		struct table_column *column = &columns[index];
		AUTO_FREE char *text =
			is_numeric && column->unit
				? copy_text(
					  column->unit(sqlite3_column_int64(statement, index)).text)
				: value_text(statement, index);

		column->has_numbers |= is_numeric;
		text_list_add(cells, words_printable(text));
	}
}

/* The first two rows of `cells` are the heading, and room for the rule below it. */
static void measure(text_list *cells, struct table_column *columns, size_t count)
{
	if (!count)
		return;
	for (size_t index = 0; index < cells->count; index++) {
		int width = width_of(cells->items[index]);
		struct table_column *column = &columns[index % count];

		if (width > column->width)
			column->width = width < WIDEST_COLUMN ? width : WIDEST_COLUMN;
	}
	for (size_t index = 0; index < count; index++) {
		size_t width = (size_t)columns[index].width;

		free(cells->items[count + index]);
		cells->items[count + index] = memset(allocate(width + 1, 1), '-', width);
	}
}

static int print_table(struct printer *printer, sqlite3_stmt *statement, const text_list *names)
{
	AUTO_FREE struct table_column *columns = allocate(names->count, sizeof(*columns));
	int64_t limit = printer->row_limit ? printer->row_limit : INT64_MAX;
	int result = sqlite3_data_count(statement) > 0;
	text_list cells = {0};
	int64_t rows = 0;

	for (size_t index = 0; index < names->count; index++) {
		const char *name = names->items[index];
		AUTO_FREE char *heading = without_suffix(name, printer->with_units ? "_ns" : "");

		if (printer->with_units && has_suffix(name, "_ns"))
			columns[index].unit = words_duration;
		else if (printer->with_units && has_suffix(name, "bytes"))
			columns[index].unit = words_bytes;
		text_list_add(&cells, words_printable(heading));
	}
	for (size_t index = 0; index < names->count; index++)
		text_list_add(&cells, copy_text(""));
	for (; result > 0 && rows < MEASURED_ROWS && rows < limit; rows++) {
		add_table_row(&cells, statement, columns);
		result = database_step(statement);
	}
	measure(&cells, columns, names->count);
	if (printer->title)
		fprintf(printer->file, "%s\n", printer->title);
	put_table_rows(printer->file, &cells, columns, names->count);
	for (; result > 0 && !ferror(printer->file); result = database_step(statement)) {
		if (rows++ < limit)
			add_table_row(&cells, statement, columns);
		put_table_rows(printer->file, &cells, columns, names->count);
	}
	if (rows > limit)
		fprintf(printer->file, "... and %lld more\n", (long long)(rows - limit));
	printer->rows += rows;
	return result;
}

static int print_plain(struct printer *printer, sqlite3_stmt *statement, const text_list *names)
{
	int result = sqlite3_data_count(statement) > 0;

	for (; result > 0 && !ferror(printer->file); result = database_step(statement)) {
		for (size_t column = 0; column < names->count; column++) {
			AUTO_FREE char *text = value_text(statement, (int)column);
			AUTO_FREE char *printable = words_printable(text);

			fprintf(printer->file, "%s%c", printable,
				column + 1 < names->count ? ' ' : '\n');
		}
		printer->rows++;
	}
	return result;
}

int printer_rows(struct printer *printer, sqlite3_stmt *statement)
{
	static int (*const formats[])(struct printer *, sqlite3_stmt *, const text_list *) = {
		[PRINT_TABLE] = print_table, [PRINT_CSV] = print_csv, [PRINT_JSON] = print_json};
	int result = database_step(statement);
	text_list names = {0};

	if (result < 0 || !sqlite3_column_count(statement) || (!result && printer->skip_empty))
		return result;
	for (int column = 0; column < sqlite3_column_count(statement); column++)
		text_list_add(&names, words_valid(sqlite3_column_name(statement, column)));
	if (printer->has_printed && printer->format != PRINT_JSON)
		putc('\n', printer->file);
	printer->has_printed = true;
	if (printer->is_plain && printer->format == PRINT_TABLE)
		result = print_plain(printer, statement, &names);
	else
		result = formats[printer->format](printer, statement, &names);
	text_list_free(&names);
	return result < 0 ? -1 : 0;
}

int printer_finish(struct printer *printer)
{
	if (printer->format == PRINT_JSON)
		fputs(printer->rows ? "]\n" : "[]\n", printer->file);
	if (fflush(printer->file) != 0 || ferror(printer->file))
		return fail("cannot write the output: %m");
	return 0;
}
