/* How errors travel: whoever knows the cause and the cure words them and returns -1, and the
 * command at the top prints that one line. */
#pragma once

/* Keeps the message for failure_message(), and returns -1. %m works, and errno is kept. An
 * argument may be the previous message. */
int fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* This thread's latest failure. */
const char *failure_message(void);

/* Prints "trace: ..." as one line of standard error, with control characters made harmless. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
