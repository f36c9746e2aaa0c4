/* Follows a program into exec and into its children, whatever environment it gives them, and
 * learns how they end. All of this may run after vfork or in a signal handler, so it uses only
 * the stack. */
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collectors/core/catch.h"
#include "collectors/core/process.h"
#include "common/executable.h"

#define HOOKED(X)                                                                                  \
	X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) X(wait4) X(waitid) X(_exit)

#define DECLARE_NEXT(name) __typeof__(name) *(name);
static struct {
	HOOKED(DECLARE_NEXT)
} next;

/* Early, because dlsym is not safe where the hooks run. */
__attribute__((constructor)) static void find_next(void)
{
#define FIND_NEXT(name) *(void **)&next.name = dlsym(RTLD_NEXT, #name);
	HOOKED(FIND_NEXT)
}

/* Another library's constructor may call a hook before ours has run. */
#define NEXT(name) (next.name ? next.name : (find_next(), next.name))

enum start_call {
	BY_EXECVE,
	BY_EXECVPE,
	BY_FEXECVE,
	BY_SPAWN,
	BY_SPAWNP,
};

struct start {
	enum start_call call;
	const char *file;
	int descriptor;
	char *const *argv;
	pid_t *pid;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
};

static int call_next(const struct start *start, char *const environment[])
{
	switch (start->call) {
	case BY_EXECVE:
		return NEXT(execve)(start->file, start->argv, environment);
	case BY_EXECVPE:
		return NEXT(execvpe)(start->file, start->argv, environment);
	case BY_FEXECVE:
		return NEXT(fexecve)(start->descriptor, start->argv, environment);
	default:
		return (start->call == BY_SPAWN ? NEXT(posix_spawn) : NEXT(posix_spawnp))(
			start->pid, start->file, start->actions, start->attributes, start->argv,
			environment);
	}
}

static bool is_spawn(const struct start *start)
{
	return start->call == BY_SPAWN || start->call == BY_SPAWNP;
}

/* Says so if the program is wanted but will not load us. */
static enum executable_kind inspect(const struct start *start)
{
	char found[PATH_MAX];
	const char *path = start->file;
	const char *choice = environment_value(program.environment.entries, CHOICE_VARIABLE);

	if (start->call == BY_EXECVPE || start->call == BY_SPAWNP)
		path = executable_find(start->file, found) == 0 ? found : NULL;

	enum executable_kind kind = path ? executable_inspect(path) : EXECUTABLE_TRACEABLE;

	if (kind != EXECUTABLE_TRACEABLE && choice)
		session_post_untraceable(program.session, choice, path, kind, is_spawn(start));
	return kind;
}

/* A program that cannot be started must fail as it would untraced, so only one that can is taken.
 * Nor is the wrapper of a known launcher's task. */
static bool can_become_task(const struct start *start, char path[PATH_MAX])
{
	bool searches = start->call == BY_EXECVPE || start->call == BY_SPAWNP;

	if (!start->file || !start->argv || !start->argv[0] ||
	    (!searches && !strchr(start->file, '/')))
		return false;
	return executable_find(start->file, path) == 0 &&
	       !(strcmp(path, program.session->trace_path) == 0 && start->argv[1] &&
		 strcmp(start->argv[1], "task") == 0);
}

/* Starts the program through `trace task --found`, which decides whether it is a task. */
__attribute__((noinline)) static int
start_as_task(const struct start *start, struct caught_task *task, char *const environment[])
{
	char path[PATH_MAX];
	size_t count = 0;

	if (!can_become_task(start, path))
		return call_next(start, environment);
	while (start->argv[count])
		count++;

	char *lead[] = {program.session->trace_path,
			"task",
			"--found",
			task->variable,
			task->is_inherited ? "inherited" : "given",
			path};
	char *words[sizeof(lead) / sizeof(*lead) + count + 1];
	struct start wrapped = *start;

	memcpy(mempcpy(words, lead, sizeof(lead)), start->argv, (count + 1) * sizeof(*words));
	wrapped.file = words[0];
	wrapped.argv = words;
	return call_next(&wrapped, environment) == 0 ? 0 : call_next(start, environment);
}

static int start_program(const struct start *start, char *const environment[])
{
	if (!program.session)
		return call_next(start, environment);

	int saved_errno = errno;
	bool replaces_image = !is_spawn(start);
	/* After the run our libraries' path may be gone, and the loader would complain. */
	bool follow =
		!atomic_load(&program.session->finished) && inspect(start) != EXECUTABLE_FOREIGN;
	const struct our_environment *ours = follow ? &program.environment : NULL;
	struct environment_size size = environment_measure(environment, ours);
	char *entries[size.entries];
	char text[size.bytes];
	struct caught_task task;
	bool is_task = follow && catch_task(program.session, environment, is_spawn(start), &task);

	environment_rewrite(environment, ours, entries, text);
	if (replaces_image)
		process_report_end(IMAGE_EXECS, 0);
	errno = saved_errno;

	int result = is_task ? start_as_task(start, &task, entries) : call_next(start, entries);

	saved_errno = errno;
	if (replaces_image)
		process_report_end(IMAGE_RUNS_ON, 0);
	errno = saved_errno;
	return result;
}

static int exec_file(enum start_call call, const char *file, char *const argv[],
		     char *const environment[])
{
	return start_program(&(struct start){.call = call, .file = file, .argv = argv},
			     environment);
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
	return exec_file(BY_EXECVE, path, argv, envp);
}

EXPORTED int execv(const char *path, char *const argv[])
{
	return exec_file(BY_EXECVE, path, argv, environ);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return exec_file(BY_EXECVPE, file, argv, envp);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
	return exec_file(BY_EXECVPE, file, argv, environ);
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
	return start_program(&(struct start){.call = BY_FEXECVE, .descriptor = fd, .argv = argv},
			     envp);
}

static int exec_list(enum start_call call, const char *file, const char *first, va_list rest,
		     bool has_environment)
{
	size_t count = 0;
	va_list counting;

	va_copy(counting, rest);
	for (const char *word = first; word; word = va_arg(counting, const char *))
		count++;
	va_end(counting);

	char *argv[count + 1];

	argv[0] = (char *)first;
	for (size_t index = 1; index <= count; index++)
		argv[index] = va_arg(rest, char *);
	return exec_file(call, file, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, call, has_environment)                                                     \
	EXPORTED int name(const char *file, const char *arg, ...)                                  \
	{                                                                                          \
		va_list rest;                                                                      \
                                                                                                   \
		va_start(rest, arg);                                                               \
		int result = exec_list(call, file, arg, rest, has_environment);                    \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}

EXEC_LIST(execl, BY_EXECVE, false)
EXEC_LIST(execle, BY_EXECVE, true)
EXEC_LIST(execlp, BY_EXECVPE, false)

#define SPAWN(name, call)                                                                          \
	EXPORTED int name(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions, \
			  const posix_spawnattr_t *attributes, char *const argv[],                 \
			  char *const envp[])                                                      \
	{                                                                                          \
		return start_program(                                                              \
			&(struct start){call, file, -1, argv, pid, actions, attributes}, envp);    \
	}

SPAWN(posix_spawn, BY_SPAWN)
SPAWN(posix_spawnp, BY_SPAWNP)

EXPORTED void _exit(int status)
{
	process_report_end(IMAGE_EXITS, status);
	NEXT(_exit)(status);
	__builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
	_exit(status);
}

/* A child that exits says so itself; only its parent can say which signal killed it. */
static pid_t wait_for(pid_t pid, int *status, int options, struct rusage *usage)
{
	int own_status;
	int *seen = status ? status : &own_status;
	pid_t child = NEXT(wait4)(pid, seen, options, usage);

	if (child > 0 && WIFSIGNALED(*seen))
		process_report_child(child, *seen);
	return child;
}

EXPORTED pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
	return wait_for(pid, status, options, usage);
}

EXPORTED pid_t waitpid(pid_t pid, int *status, int options)
{
	return wait_for(pid, status, options, NULL);
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
	return wait_for(-1, status, options, usage);
}

EXPORTED pid_t wait(int *status)
{
	return wait_for(-1, status, 0, NULL);
}

EXPORTED int waitid(idtype_t idtype, id_t id, siginfo_t *info, int options)
{
	int result = NEXT(waitid)(idtype, id, info, options);

	if (result == 0 && info && info->si_pid &&
	    (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
		process_report_child(info->si_pid, W_EXITCODE(0, info->si_status));
	return result;
}
