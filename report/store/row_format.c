#include "report/store/row_format.h"

#include <math.h>

#include "report/store/integer_rows.h"

static uint64_t text_code(const char *text)
{
	return text ? CODE_TEXT + 2 * strlen(text) : CODE_NULL;
}

void row_encode(const struct table *table, const union cell *cells, row_bytes *row)
{
	const struct column *columns = table->columns;
	int count = table->column_count;
	size_t header = (size_t)count;
	size_t most = (size_t)count * sizeof(*cells) + SLACK_BYTES;

	for (int index = 0; index < count; index++)
		if (columns[index].type == COLUMN_TEXT) {
			uint64_t code = text_code(cells[index].text);

			header += page_varint_bytes(code) - 1;
			most += code / 2;
		}
	/* The size counts its own bytes. */
	header += page_varint_bytes(header + 1);
	if (row->capacity < header + most)
		vector_reserve(row, header + most);

	uint8_t *codes = page_varint_put(row->items, header);
	uint8_t *out = row->items + header;

	if (columns->is_key)
		*codes++ = CODE_NULL;
	for (int index = columns->is_key; index < count; index++) {
		enum column_type type = columns[index].type;
		union cell cell = cells[index];

		if (type == COLUMN_TEXT) {
			codes = page_varint_put(codes, text_code(cell.text));
			out = cell.text ? (uint8_t *)stpcpy((char *)out, cell.text) : out;
			continue;
		}

		uint8_t code = type != COLUMN_REAL ? integer_code(cell.integer)
			       : isnan(cell.real)  ? CODE_NULL
						   : CODE_REAL;
		size_t bytes = bytes_of_code[code];

		*codes++ = code;
		big_endian_put_over(out, (uint64_t)cell.integer, bytes ?: 1);
		out += bytes;
	}
	row->count = (size_t)(out - row->items);
}

static inline int64_t integer_at(const uint8_t *in, uint64_t code)
{
	size_t bytes = bytes_of_code[code];

	if (bytes)
		return integer_of_bytes(in, bytes);
	return code == CODE_NULL ? RECORD_NULL : (int64_t)code - CODE_ZERO;
}

/* SQLite itself stores a real without a fraction as an integer. */
static union cell real_at(const uint8_t *in, uint64_t code)
{
	if (code == CODE_REAL)
		return (union cell){.integer = integer_at(in, code)};
	return (union cell){.real = code == CODE_NULL ? NAN : (double)integer_at(in, code)};
}

/* Returns the value's end, or NULL. */
static const uint8_t *take_text(const uint8_t *in, const uint8_t *end, uint64_t code, char **text)
{
	size_t length = (code - CODE_TEXT) / 2;

	free(*text);
	*text = NULL;
	if (code == CODE_NULL)
		return in;
	if (code < CODE_TEXT || code % 2 == 0 || length > (size_t)(end - in))
		return NULL;
	*text = must_have(strndup((const char *)in, length));
	return in + length;
}

int row_decode(const struct table *table, const struct tree_row *row, union cell *cells)
{
	const struct column *columns = table->columns;
	int count = table->column_count;
	const uint8_t *codes = row->bytes;
	const uint8_t *end = row->bytes + row->size;
	uint64_t header = page_varint_take(&codes);

	if (header < 2 || header > row->size)
		return pages_damaged();

	const uint8_t *codes_end = row->bytes + header;
	const uint8_t *in = codes_end;

	for (int index = 0; index < count; index++) {
		enum column_type type = columns[index].type;
		uint64_t code = codes >= codes_end ? CODE_NULL
				: *codes < 0x80	   ? *codes++
						   : page_varint_take(&codes);

		if (type == COLUMN_TEXT) {
			in = take_text(in, end, code, &cells[index].text);
		} else if (code > CODE_ONE || (code == CODE_REAL && type != COLUMN_REAL)) {
			in = NULL;
		} else {
			if (type == COLUMN_REAL)
				cells[index] = real_at(in, code);
			else
				cells[index].integer = integer_at(in, code);
			in += bytes_of_code[code];
		}
		if (!in || in > end)
			return pages_damaged();
	}
	if (columns->is_key)
		cells->integer = row->key;
	return codes < codes_end || in == end ? 0 : pages_damaged();
}
