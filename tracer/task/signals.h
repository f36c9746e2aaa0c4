/* Lets each signal reach the program exactly once.
 *
 * A signal for the task's pid comes to the supervisor alone, and must be passed on. One for the
 * whole group or step has reached the program already, and must not. Nothing in a signal tells
 * which it was, so a witness stands beside the program: a process whose pid nobody knows, and
 * which therefore gets only the second kind.
 */
#pragma once

#include <signal.h>
#include <stdint.h>

struct inherited_signals {
	sigset_t mask;
	struct sigaction on_child;
};

/* Blocks what the supervisor waits for. Those that stop a job keep working. */
void signals_take_over(struct inherited_signals *inherited);
void signals_restore(const struct inherited_signals *inherited);

/* The next signal, or 0 after the time, if that is not negative. */
int signals_next(siginfo_t *info, int64_t timeout_ns);

/* Ends this process as the wait status says, but leaves no core file. */
_Noreturn void signals_end_like(int wait_status);

struct witness {
	pid_t pid;
	int socket;
	int64_t seen_ns[NSIG];
};

void witness_start(struct witness *witness);
void witness_stop(struct witness *witness);

/* Sends the program a signal that the supervisor got, unless it got it too. */
void witness_pass_on(struct witness *witness, const siginfo_t *info, pid_t program);

/* For a program that a signal has stopped: stops this process too, so that the shell or launcher
 * sees what it would see untraced. Returns when either of the two is continued. */
void signals_stop_like(struct witness *witness, pid_t program, int wait_status);
