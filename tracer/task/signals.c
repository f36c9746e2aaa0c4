#include "tracer/task/signals.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "common/ticks.h"

/* Slurm signals a step's processes one by one, so the witness's turn may come a little later. */
#define SENDER_LAG_NS (100 * NS_PER_MS)
/* Two signals in quick succession can count as two here and as one at the witness. */
#define BURST_NS (50 * NS_PER_MS)

#define STOPPED_POLL_NS (20 * NS_PER_MS)

enum {
	ANSWER_LIMIT_S = 5,
};

static sigset_t awaited_signals(void)
{
	sigset_t set;

	sigfillset(&set);
	sigdelset(&set, SIGTSTP);
	sigdelset(&set, SIGTTIN);
	sigdelset(&set, SIGTTOU);
	return set;
}

void signals_take_over(struct inherited_signals *inherited)
{
	sigset_t set = awaited_signals();

	sigprocmask(SIG_BLOCK, &set, &inherited->mask);
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited->on_child);
}

void signals_restore(const struct inherited_signals *inherited)
{
	sigaction(SIGCHLD, &inherited->on_child, NULL);
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
}

int signals_next(siginfo_t *info, int64_t timeout_ns)
{
	sigset_t set = awaited_signals();
	struct timespec timeout = timespec_from_ns(timeout_ns);
	int number = sigtimedwait(&set, info, timeout_ns < 0 ? NULL : &timeout);

	return number < 0 ? 0 : number;
}

static sigset_t set_of(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	return set;
}

void signals_end_like(int wait_status)
{
	if (!WIFSIGNALED(wait_status))
		_exit(WEXITSTATUS(wait_status));

	int number = WTERMSIG(wait_status);
	sigset_t set = set_of(number);

	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(number);
	_exit(128 + number);
}

/* A stopped parent cannot see that someone has continued its child, so this one wakes it. */
static _Noreturn void watch_stopped(pid_t program, pid_t parent)
{
	struct timespec pause = timespec_from_ns(STOPPED_POLL_NS);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "stop-watcher");
	detach_from_program(-1, -1);
	while (getppid() == parent) {
		nanosleep(&pause, NULL);
		if (!process_is_stopped(program))
			kill(parent, SIGCONT);
	}
	_exit(0);
}

/* An interactive shell holds the terminal in a group of its own, and the outer shell's `fg` gives
 * it to ours. */
static void give_terminal_back(int terminal, pid_t group)
{
	if (group != getpgrp() && tcgetpgrp(terminal) == getpgrp())
		tcsetpgrp(terminal, group);
}

void signals_stop_like(struct witness *witness, pid_t program, int wait_status)
{
	pid_t self = getpid();
	sigset_t pending;

	/* A SIGCONT that has yet to be passed on would be lost. */
	if (sigpending(&pending) != 0 || sigismember(&pending, SIGCONT) ||
	    !process_is_stopped(program))
		return;

	pid_t watcher = fork();

	if (watcher == 0)
		watch_stopped(program, self);
	if (watcher < 0)
		return;

	int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_CLOEXEC);
	pid_t group = getpgid(program);
	bool held_terminal = terminal >= 0 && tcgetpgrp(terminal) == group;

	raise(WSTOPSIG(wait_status));
	kill(watcher, SIGKILL);
	waitpid(watcher, NULL, 0);
	if (held_terminal)
		give_terminal_back(terminal, group);
	if (terminal >= 0)
		close(terminal);

	sigset_t set = set_of(SIGCONT);
	siginfo_t info;

	if (sigtimedwait(&set, &info, &(struct timespec){0}) == SIGCONT && info.si_pid != watcher)
		witness_pass_on(witness, &info, program);
}

/* Its signals stay pending until it is asked. */
static _Noreturn void answer_questions(int socket)
{
	sigset_t all;
	int number;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	/* So that `pkill trace` does not pass for a signal to the whole group. */
	prctl(PR_SET_NAME, "signal-witness");
	close(STDERR_FILENO);
	while (read(socket, &number, sizeof(number)) == sizeof(number)) {
		sigset_t set = set_of(number);
		bool seen = sigtimedwait(&set, NULL, &(struct timespec){0}) == number;

		send(socket, &seen, sizeof(seen), MSG_NOSIGNAL);
	}
	_exit(0);
}

void witness_start(struct witness *witness)
{
	int ends[2];

	*witness = (struct witness){.pid = -1, .socket = -1};
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return;
	witness->pid = fork();
	if (witness->pid == 0) {
		close(ends[0]);
		answer_questions(ends[1]);
	}
	close(ends[1]);
	witness->socket = ends[0];
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = ANSWER_LIMIT_S},
		   sizeof(struct timeval));
}

void witness_stop(struct witness *witness)
{
	if (witness->pid > 0) {
		kill(witness->pid, SIGKILL);
		waitpid(witness->pid, NULL, 0);
	}
	if (witness->socket >= 0)
		close(witness->socket);
	witness->pid = witness->socket = -1;
}

static bool has_seen(struct witness *witness, int number)
{
	bool seen = false;

	if (witness->socket < 0)
		return false;
	if (send(witness->socket, &number, sizeof(number), MSG_NOSIGNAL) < 0 ||
	    read(witness->socket, &seen, sizeof(seen)) != sizeof(seen))
		witness_stop(witness);
	if (seen)
		witness->seen_ns[number] = host_ns();
	return seen;
}

static bool was_for_all(struct witness *witness, int number)
{
	int64_t got_ns = host_ns();
	struct timespec lag = timespec_from_ns(SENDER_LAG_NS);

	if (has_seen(witness, number) || got_ns - witness->seen_ns[number] < BURST_NS)
		return true;
	nanosleep(&lag, NULL);
	return has_seen(witness, number);
}

void witness_pass_on(struct witness *witness, const siginfo_t *info, pid_t program)
{
	bool has_sender = info->si_code <= 0;
	bool has_reached_it = was_for_all(witness, info->si_signo) && getpgid(program) == getpgrp();

	/* The program meant its group or its parent; a signal of our own is a failed write's. */
	if (has_reached_it || (has_sender && (info->si_pid == program || info->si_pid == getpid())))
		return;
	if (info->si_code == SI_QUEUE)
		sigqueue(program, info->si_signo, info->si_value);
	else
		kill(program, info->si_signo);
}
