#include "tracer/launchers/complaints.h"

#include <stdarg.h>

static void print(const struct findings *findings, const char *kind, const char *format,
		  va_list arguments)
{
	fprintf(findings->out, "%s:", findings->path);
	if (findings->line_number)
		fprintf(findings->out, "%d:", findings->line_number);
	fprintf(findings->out, " %s: ", kind);
	vfprintf(findings->out, format, arguments);
	fputc('\n', findings->out);
}

void findings_fault(struct findings *findings, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print(findings, "fault", format, arguments);
	va_end(arguments);
	findings->faults++;
}

void findings_note(struct findings *findings, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print(findings, "note", format, arguments);
	va_end(arguments);
}
