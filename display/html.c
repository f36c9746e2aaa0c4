#include "display/html.h"

#include <stdarg.h>
#include <string.h>

#include "base/memory.h"
#include "base/words.h"

static void put_escaped(FILE *out, const char *text)
{
	AUTO_FREE char *valid = words_valid(text);

	for (const char *next = valid; *next; next++) {
		if (strchr("<>&\"'", *next))
			fprintf(out, "&#%d;", *next);
		else
			putc(*next, out);
	}
}

static void put_count(FILE *out, int64_t count)
{
	if (count < 1000) {
		fprintf(out, "%d", (int)count);
		return;
	}
	put_count(out, count / 1000);
	fprintf(out, ",%03d", (int)(count % 1000));
}

static void put_converted(FILE *out, char conversion, va_list *arguments)
{
	switch (conversion) {
	case 's':
		put_escaped(out, va_arg(*arguments, const char *));
		break;
	case 'm':
		fputs(va_arg(*arguments, const char *), out);
		break;
	case 'd':
		fprintf(out, "%d", va_arg(*arguments, int));
		break;
	case 'f':
		fprintf(out, "%.1f", va_arg(*arguments, double));
		break;
	case 'i':
		fprintf(out, "%lld", (long long)va_arg(*arguments, int64_t));
		break;
	case 'n':
		put_count(out, va_arg(*arguments, int64_t));
		break;
	case 't':
		fputs(words_duration(va_arg(*arguments, int64_t)).text, out);
		break;
	case 'b':
		fputs(words_bytes(va_arg(*arguments, int64_t)).text, out);
		break;
	default:
		putc(conversion, out);
	}
}

void html(FILE *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	for (; *format; format++) {
		if (*format == '%')
			put_converted(out, *++format, &arguments);
		else
			putc(*format, out);
	}
	va_end(arguments);
}
