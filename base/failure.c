#include "base/failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/progress.h"

enum {
	MESSAGE_BYTES = 8192,
};

static _Thread_local char latest[MESSAGE_BYTES];

int fail(const char *format, ...)
{
	int saved_errno = errno;
	char message[MESSAGE_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	memcpy(latest, message, strlen(message) + 1);
	errno = saved_errno;
	return -1;
}

const char *failure_message(void)
{
	return latest;
}

void say(const char *format, ...)
{
	char message[MESSAGE_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	for (char *next = message; *next; next++)
		if ((unsigned char)*next < ' ' || *next == '\x7f')
			*next = '?';
	progress_wipe();
	fprintf(stderr, "trace: %s\n", message);
}
