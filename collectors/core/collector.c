/* The core's services to sources that are not about events. */
#include "collectors/core/collector.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "collectors/core/process.h"
#include "common/futex.h"

FAST_THREAD_LOCAL event_ref trace_core_operation;

bool trace_core_wants(enum source source)
{
	process_start();
	return program.is_traced && program.sources & SOURCE_BIT(source);
}

bool trace_core_has_option(enum source_option option)
{
	return program.is_traced && program.session->settings.source_options & option;
}

const struct settings *trace_core_settings(void)
{
	return &program.session->settings;
}

struct session *trace_core_session(void)
{
	return program.session;
}

const char *trace_core_session_folder(void)
{
	return program.session_folder;
}

static void post_note(struct record_note note, const char *format, va_list arguments)
{
	int saved_errno = errno;
	char message[1024];

	if (!program.is_traced)
		return;
	vsnprintf(message, sizeof(message), format, arguments);
	note.message = message;
	session_post(program.session, process_image(), FACT_AT_NOTE(&note));
	errno = saved_errno;
}

void trace_core_note(enum severity severity, const char *code, int64_t lost, const char *format,
		     ...)
{
	struct record_note note = {
		.severity = severity, .source = RECORD_NULL, .lost = lost, .code = code};
	va_list arguments;

	va_start(arguments, format);
	post_note(note, format, arguments);
	va_end(arguments);
}

void trace_core_explain(enum source source, const char *code, const char *format, ...)
{
	struct record_note note = {
		.severity = SEVERITY_WARNING, .source = source, .lost = RECORD_NULL, .code = code};
	va_list arguments;

	va_start(arguments, format);
	post_note(note, format, arguments);
	va_end(arguments);
}

void trace_core_give_up(enum source source, const char *code, const char *format, ...)
{
	struct record_note note = {
		.severity = SEVERITY_ERROR, .source = source, .lost = RECORD_NULL, .code = code};
	va_list arguments;

	va_start(arguments, format);
	post_note(note, format, arguments);
	va_end(arguments);
}

void trace_core_check_injection(enum source source, const char *title, const char *variable)
{
	const char *tool = getenv(variable);

	if (tool && !strstr(tool, "/" COLLECTOR_PREFIX) && trace_core_wants(source))
		trace_core_give_up(source, "other-injection",
				   "%s is not traced: %s names another tool, '%s'; unset it, or do "
				   "not start that tool",
				   title, variable, tool);
}

void trace_core_post(struct fact fact)
{
	if (program.is_traced)
		session_post(program.session, process_image(), fact);
}

void trace_core_set_rank(int rank, int size)
{
	trace_core_post(FACT_RANK(.rank = rank, .size = size));
}

void trace_core_settle(void)
{
	int saved_errno = errno;
	int64_t deadline_ns = host_ns() + SETTLE_NS;
	_Atomic uint32_t never_woken = 0;

	/* Also in a program that is not selected: its peers may be. */
	for (int64_t left_ns = SETTLE_NS; program.session && left_ns > 0;
	     left_ns = deadline_ns - host_ns())
		futex_wait(&never_woken, 0, left_ns);
	errno = saved_errno;
}

const char *trace_core_trace_path(void)
{
	return program.is_traced ? program.session->trace_path : NULL;
}

const char *trace_core_run_folder(void)
{
	return program.is_traced ? program.session->run_folder : NULL;
}
