#include "base/words.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/failure.h"
#include "base/memory.h"
#include "base/utf8.h"

enum {
	LINE_WIDTH = 100,
};

static struct short_text scaled(int64_t amount, const char *const *units, size_t unit_count)
{
	struct short_text words;
	double value = (double)amount;
	size_t unit = 0;

	for (; unit + 1 < unit_count && fabs(value) >= 999.5; unit++)
		value /= 1000;

	int decimals = unit ? (fabs(value) < 99.95) + (fabs(value) < 9.995) : 0;

	snprintf(words.text, sizeof(words.text), "%.*f %s", decimals, value, units[unit]);
	return words;
}

struct short_text words_duration(int64_t ns)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};

	return scaled(ns, units, COUNT_OF(units));
}

struct short_text words_bytes(int64_t bytes)
{
	static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};

	return scaled(bytes, units, COUNT_OF(units));
}

int words_parse_duration(const char *text, int64_t *ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {{"", 1},	 {"ns", 1},   {"us", 1e3},  {"ms", 1e6},
		     {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
	char *unit;
	double number = strtod(text, &unit);

	for (size_t index = 0; unit != text && index < COUNT_OF(units); index++) {
		if (strcmp(unit, units[index].name) == 0 && fabs(number * units[index].ns) < 4e18) {
			*ns = llround(number * units[index].ns);
			return 0;
		}
	}
	return fail("`%s` is no time; write one such as 1.5s, 20ms or 300us", text);
}

int words_parse_span(const char *text, int64_t *from, int64_t *to)
{
	const char *slash = strchr(text, '/');
	AUTO_FREE char *first = must_have(strndup(text, strcspn(text, "/")));

	if (!slash)
		return fail("--time takes FROM/TO, such as 1.5s/2s or 10s/, not `%s`", text);
	if ((*first && words_parse_duration(first, from) < 0) ||
	    (slash[1] && words_parse_duration(slash + 1, to) < 0))
		return -1;
	if (*from >= *to)
		return fail("--time %s is empty; give the earlier time first", text);
	return 0;
}

char *words_valid(const char *text)
{
	/* utf8_escape() alone would escape a report's escapes once more. */
	json_t *checked = json_string(text);
	char *valid = checked ? copy_text(text) : utf8_escape(text);

	json_decref(checked);
	return valid;
}

char *words_printable(const char *text)
{
	AUTO_FREE char *valid = words_valid(text);
	char *printable = allocate(4 * strlen(valid) + 1, 1);
	char *out = printable;

	for (const unsigned char *in = (unsigned char *)valid; *in; in++) {
		/* U+0080 to U+009F are control characters too. */
		if (*in == 0xc2 && in[1] < 0xa0)
			out += sprintf(out, "\\u%04x", *++in);
		else if (*in == '\n' || *in == '\t')
			out += sprintf(out, "\\%c", *in == '\n' ? 'n' : 't');
		else if (*in < ' ' || *in == 0x7f)
			out += sprintf(out, "\\x%02x", *in);
		else
			*out++ = (char)*in;
	}
	return printable;
}

void words_print_wrapped(FILE *file, const char *lead, const char *raw)
{
	AUTO_FREE char *text = words_printable(raw);
	size_t room = LINE_WIDTH - strlen(lead);

	for (const char *line = text; *line; line += strspn(line, " ")) {
		size_t length = strlen(line);
		const char *space = length > room ? memrchr(line, ' ', room + 1) : NULL;

		if (length > room)
			length = space ? (size_t)(space - line) : strcspn(line, " ");
		fprintf(file, "%*s%.*s\n", (int)strlen(lead), line == text ? lead : "", (int)length,
			line);
		line += length;
	}
}

char *words_json(const char *text)
{
	json_t *string = json_string(text);
	AUTO_FREE char *escaped = string ? NULL : utf8_escape(text);

	if (escaped)
		string = must_have(json_string(escaped));

	char *quoted = must_have(json_dumps(string, JSON_ENCODE_ANY));

	json_decref(string);
	return quoted;
}
