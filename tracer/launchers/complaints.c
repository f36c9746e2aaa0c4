#include "tracer/launchers/complaints.h"

#include <stdarg.h>

static void print(const struct complaints *complaints, const char *kind, const char *format,
		  va_list arguments)
{
	fprintf(complaints->out, "%s:", complaints->path);
	if (complaints->line_number)
		fprintf(complaints->out, "%d:", complaints->line_number);
	fprintf(complaints->out, " %s: ", kind);
	vfprintf(complaints->out, format, arguments);
	fputc('\n', complaints->out);
}

void complaints_fault(struct complaints *complaints, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print(complaints, "fault", format, arguments);
	va_end(arguments);
	complaints->faults++;
}

void complaints_note(struct complaints *complaints, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print(complaints, "note", format, arguments);
	va_end(arguments);
}
