/* Joins a process to its task's session, and tells the recorder of its start, forks and end. */
#include "collectors/core/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collectors/core/catch.h"
#include "collectors/core/writer.h"
#include "common/choice.h"
#include "common/cpu_list.h"
#include "common/script.h"

enum {
	FIRST_CPUS_BYTES = 64, /* the recorder finds a longer list itself */
	COMMAND_BYTES = 3400,  /* what a mailbox slot has left */
};

static const _Atomic uint32_t always_paused = 1;

struct collector_gate trace_core_gate = {.task_paused = &always_paused};
struct program program;
struct process *process;

static char program_name[NAME_MAX + 1];
static char executable_name[NAME_MAX + 1];
static char command[COMMAND_BYTES];
static void (*_Atomic flush_before_end)(void);

void *process_private_memory(size_t bytes)
{
	void *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	/* after_fork() does the same, but a raw clone runs no handlers. */
	madvise(memory, bytes, MADV_WIPEONFORK);
	return memory;
}

/* The binding is read here, since by the time that the recorder looks, a library may be trying
 * out each core. */
static void announce_image(uint32_t image)
{
	char cpus[FIRST_CPUS_BYTES];
	int cpu_count = cpu_list_of(process->pid, cpus, sizeof(cpus));

	session_post(program.session, image,
		     FACT_IMAGE_START(.pid = process->pid, .parent_pid = getppid(),
				      .pid_namespace = own_pid_namespace(),
				      .start = process->start_ticks, .sources = program.sources,
				      .program = program_name, .command = command,
				      .executable = executable_name,
				      .cpus = cpu_count ? cpus : NULL, .cpu_count = cpu_count));
	if (trace_core_gate.process_paused & PAUSED_OUTSIDE_RANGE)
		session_post(
			program.session, image,
			FACT_AWAITS_RANGE(.trigger = program.session->settings.capture.trigger));
}

uint32_t process_image(void)
{
	uint32_t image = atomic_load(&process->image);

	if (image)
		return image;

	uint32_t fresh = atomic_fetch_add(&program.session->last_image, 1) + 1;

	if (!atomic_compare_exchange_strong(&process->image, &image, fresh))
		return image;
	process->pid = getpid();
	announce_image(fresh);
	session_notify_sampler(program.session,
			       &(struct image_notice){fresh, process->pid, own_pid_namespace(),
						      process->start_ticks});
	return fresh;
}

void trace_core_call_before_end(void (*flush)(void))
{
	flush_before_end = flush;
}

void process_prepare_end(void)
{
	if (flush_before_end)
		flush_before_end();
}

void process_report_end(enum image_end reason, int status)
{
	if (!program.is_traced || process->pid != getpid())
		return;
	if (reason != IMAGE_RUNS_ON)
		process_prepare_end();
	if (reason == IMAGE_EXITS || atomic_load(&process->image))
		session_post(program.session, process_image(),
			     FACT_IMAGE_END(.reason = reason, .status = status & 0xff));
}

void process_report_child(pid_t pid, int wait_status)
{
	if (program.session)
		session_post_child_ended(program.session, pid, wait_status);
}

static void on_process_exit(int status, void *unused)
{
	(void)unused;
	process_report_end(IMAGE_EXITS, status);
}

static void after_fork(void)
{
	*process = (struct process){.pid = getpid(), .start_ticks = ticks_now()};
	/* Not freed: the fork may have come from a signal handler that interrupted its use. */
	trace_core_writer = NULL;
	/* Its samples need a row, even if it is killed before it records anything. */
	if (samples_are_asked_for(&program.session->settings.system))
		process_image();
}

/* Reads the arguments into `command`, each with its NUL, and points `argv` at the first few. */
static size_t read_arguments(char *argv[], size_t most)
{
	int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
	ssize_t length = file < 0 ? 0 : read(file, command, sizeof(command) - 1);
	size_t count = 0;

	if (file >= 0)
		close(file);
	for (char *word = command; word < command + length && count < most - 1;
	     word += strlen(word) + 1)
		argv[count++] = word;
	argv[count] = NULL;
	return length < 0 ? 0 : (size_t)length;
}

static void join_arguments(size_t length)
{
	for (size_t index = 0; index + 1 < length; index++)
		if (!command[index])
			command[index] = ' ';
	if (length == sizeof(command) - 1)
		memcpy(command + length - 3, "...", 4);
}

static bool is_chosen_as(const char *choice, const char *name)
{
	if (!choice_selects_all(choice))
		session_post(program.session, 0, FACT_PROGRAM_SEEN(.name = name));
	return choice_match(choice, name, &program.sources);
}

/* Names the program. It can be chosen by its own name, by its interpreter's, and by that of the
 * file that a link leads to. */
static bool is_chosen(const char *started_as, const char *file)
{
	const char *choice = environment_value(program.environment.entries, CHOICE_VARIABLE);
	char *argv[32];
	size_t length = read_arguments(argv, sizeof(argv) / sizeof(*argv));
	struct program_names names = program_names_of(base_name(started_as), argv);
	bool chosen = false;

	snprintf(program_name, sizeof(program_name), "%s", names.program);
	snprintf(executable_name, sizeof(executable_name), "%s", names.executable);
	if (choice) {
		chosen |= is_chosen_as(choice, program_name);
		if (strcmp(executable_name, program_name) != 0)
			chosen |= is_chosen_as(choice, executable_name);
		if (strcmp(base_name(file), executable_name) != 0)
			chosen |= is_chosen_as(choice, base_name(file));
	}
	join_arguments(length);
	return chosen;
}

static void start_tracing(void)
{
	process = process_private_memory(sizeof(*process));
	if (!process)
		return;
	trace_core_gate.use_counter = program.session->use_counter;
	trace_core_gate.task_open_ranges = &program.session->open_ranges;
	capture_pause(PAUSED_OUTSIDE_RANGE, waits_for_range(&program.session->settings));
	process->start_ticks = ticks_now();
	process_image();
	pthread_atfork(NULL, NULL, after_fork);
	on_exit(on_process_exit, NULL);
	program.is_traced = true;
	trace_core_gate.watches_nvtx = program.session->settings.capture.trigger == CAPTURE_BY_NVTX;
	trace_core_gate.task_paused = &program.session->paused;
}

uint32_t trace_core_pause_causes(void)
{
	return session_pause_causes(program.session);
}

static void join_session(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how getauxval returns a string. */
	const char *started_as = (const char *)getauxval(AT_EXECFN);
	char executable[PATH_MAX] = "";

	environment_extract(environ, &program.environment);
	program.session_folder = environment_value(program.environment.entries, SESSION_VARIABLE);
	if (!program.session_folder || !started_as)
		return;

	struct session *session = session_map(program.session_folder);

	if (!session)
		return;
	if (readlink("/proc/self/exe", executable, sizeof(executable) - 1) < 0)
		snprintf(executable, sizeof(executable), "%s", started_as);
	if (atomic_load(&session->finished) || !catch_is_users_program(session, executable)) {
		session_unmap(session);
		return;
	}
	catch_note_task_variables(session);
	program.session = session;
	if (is_chosen(started_as, executable))
		start_tracing();
}

void process_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int saved_errno = errno;

	pthread_once(&once, join_session);
	errno = saved_errno;
}

/* glibc hands the program's arguments to constructors. */
__attribute__((constructor)) static void on_load(int argc, char *argv[])
{
	catch_launcher(argc, argv);
	process_start();
}
