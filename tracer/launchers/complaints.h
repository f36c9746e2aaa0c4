/* What a check of a file has to say, printed as a compiler would. */
#pragma once

#include <stdio.h>

struct complaints {
	FILE *out;
	const char *path;
	int line_number; /* 0 for the file as a whole */
	int faults;
};

/* Something that stops the job, or changes a command behind the user's back. */
void complaints_fault(struct complaints *complaints, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Something that may well be meant. */
void complaints_note(struct complaints *complaints, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
