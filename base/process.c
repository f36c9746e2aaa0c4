#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"

/* As proc(5) counts the fields of `stat`. */
enum stat_field {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_START = 22,
	FIELD_CORE = 39,
	FIELD_EXIT_STATUS = 52,
};

/* -1 if there is none: only a zombie has an exit status, and it has nothing else. */
static long long read_stat(pid_t pid, enum stat_field wanted)
{
	AUTO_FREE char *path = format_text("/proc/%d/stat", pid);
	FILE *file = fopen(path, "re");
	char line[2048];
	const char *field = file && fgets(line, sizeof(line), file) ? strrchr(line, ')') : NULL;

	if (file)
		fclose(file);
	if (!field || has_prefix(field, ") Z") != (wanted == FIELD_EXIT_STATUS))
		return -1;
	for (int number = FIELD_STATE; field && number <= (int)wanted; number++)
		field = strchr(field + 1, ' ');
	if (field && wanted == FIELD_STATE)
		return field[1];
	return field ? strtoll(field, NULL, 10) : -1;
}

pid_t process_parent(pid_t pid)
{
	long long parent = read_stat(pid, FIELD_PARENT);

	return parent < 0 ? 0 : (pid_t)parent;
}

bool process_is_stopped(pid_t pid)
{
	return read_stat(pid, FIELD_STATE) == 'T';
}

int process_core(pid_t pid)
{
	return (int)read_stat(pid, FIELD_CORE);
}

struct run_times read_run_times(int schedstat)
{
	char line[80] = "";
	char *next = line;
	struct run_times times = {0};

	if (schedstat >= 0 && pread(schedstat, line, sizeof(line) - 1, 0) > 0) {
		times.cpu_ns = strtoll(next, &next, 10);
		times.ready_ns = strtoll(next, &next, 10);
		times.runs = strtoll(next, &next, 10);
	}
	return times;
}

char *process_lasting_name(pid_t pid)
{
	long long start = read_stat(pid, FIELD_START);

	return start < 0 ? NULL : format_text("%d-%lld", pid, start);
}

pid_t process_by_lasting_name(const char *name)
{
	pid_t pid = (pid_t)strtol(name, NULL, 10);
	AUTO_FREE char *current = process_lasting_name(pid);

	return current && strcmp(current, name) == 0 ? pid : 0;
}

/* All are listed first, since a child loses its parent when that dies. */
void process_signal_tree(pid_t pid, int signal_number)
{
	VECTOR(pid_t) tree = {0};

	*vector_push(&tree) = pid;
	for (size_t index = 0; index < tree.count; index++) {
		pid_t parent = tree.items[index];
		AUTO_FREE char *path = format_text("/proc/%d/task/%d/children", parent, parent);
		FILE *children = fopen(path, "re");
		char word[16];

		while (children && fscanf(children, "%15s", word) == 1)
			*vector_push(&tree) = (pid_t)strtol(word, NULL, 10);
		if (children)
			fclose(children);
	}
	vector_for_each(member, &tree)
		kill(*member, signal_number);
	free(tree.items);
}

/* The number stays taken. The user's preloaded libraries are in this process too, and one that
 * still writes to its descriptor, as tcmalloc's unwinder does, must not find a report there. */
static void retire_descriptor(int descriptor)
{
	close(descriptor);
	if (descriptor <= STDERR_FILENO)
		return;

	int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (null >= 0 && null != descriptor) {
		dup3(null, descriptor, O_CLOEXEC);
		close(null);
	}
}

/* The list ends with standard error, and has it nowhere else. */
static bool is_kept(int descriptor, const int kept[])
{
	for (; *kept != descriptor; kept++)
		if (*kept == STDERR_FILENO)
			return false;
	return true;
}

void close_descriptors_but(const int kept[])
{
	text_list names = list_folder("/proc/self/fd");
	int null;

	vector_for_each(name, &names) {
		int descriptor = (int)strtol(*name, NULL, 10);

		if (!is_kept(descriptor, kept))
			retire_descriptor(descriptor);
	}
	text_list_free(&names);
	/* No file of ours may become a standard stream. */
	do
		null = open("/dev/null", O_RDWR);
	while (null >= 0 && null <= STDERR_FILENO);
	if (null >= 0)
		close(null);
}

void use_any_core(void)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	sched_setaffinity(0, sizeof(all), &all);
}

void detach_from_program(int kept_descriptor, int also_kept)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	/* mpirun and mpiexec kill a task's process group, and we are to outlive that. */
	setpgid(0, 0);
	close_descriptors(kept_descriptor, also_kept);
	use_any_core();
}

/* Not by the state in /proc, which is Z as soon as the first thread has ended. */
int process_handle(pid_t pid)
{
#ifdef SYS_pidfd_open
	return (int)syscall(SYS_pidfd_open, pid, 0);
#else
	(void)pid;
	return -1;
#endif
}

bool handle_has_ended(int handle)
{
	return poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, 0) > 0;
}

bool process_has_ended(pid_t pid)
{
	int handle = process_handle(pid);

	if (handle < 0)
		return kill(pid, 0) != 0 && errno == ESRCH;

	bool has_ended = handle_has_ended(handle);

	close(handle);
	return has_ended;
}

int unreaped_signal(pid_t pid)
{
	long long field = read_stat(pid, FIELD_EXIT_STATUS);
	int status = field < 0 ? 0 : (int)field;

	return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}
