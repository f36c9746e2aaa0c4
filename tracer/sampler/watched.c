#include "tracer/sampler/watched.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "tracer/sampler/interpreter.h"
#include "tracer/sampler/outlet.h"
#include "tracer/session/pid_namespace.h"

enum {
	/* The rest of the descriptors are for libraries. */
	MAX_OPEN_THREADS = 128,
	/* A folder's link count is its subfolders' and these. */
	OWN_LINKS = 2,
	/* For a notice that is being written, whose process may have been killed just then. */
	MOST_TRIES = 20,
};

static const struct session *session;
static void (*thread_ends)(struct watched_process *, struct watched_thread *);
static process_list processes;
static uint32_t known_images;
static int open_threads;

void watched_start(const struct session *of_session,
		   void (*on_end)(struct watched_process *, struct watched_thread *))
{
	session = of_session;
	thread_ends = on_end;
	known_images = session->last_image;
}

static int open_in_thread(const struct watched_process *process, pid_t tid, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "%d/%s", tid, name);
	return openat(process->task_folder, path, O_RDONLY | O_CLOEXEC);
}

static struct watched_thread new_thread(const struct watched_process *process, pid_t tid)
{
	struct watched_thread thread = {.tid = tid,
					.own_tid = process->is_foreign ? innermost_pid(tid) : tid,
					.syscall_file = -1,
					.schedstat_file = -1};

	if (open_threads < MAX_OPEN_THREADS)
		thread.syscall_file = open_in_thread(process, tid, "syscall");
	if (thread.syscall_file >= 0) {
		thread.schedstat_file = open_in_thread(process, tid, "schedstat");
		open_threads++;
	}
	return thread;
}

static void end_thread(struct watched_process *process, struct watched_thread *thread)
{
	thread_ends(process, thread);
	free(thread->history.places.items);
	if (thread->schedstat_file >= 0)
		close(thread->schedstat_file);
	if (thread->syscall_file >= 0) {
		close(thread->syscall_file);
		open_threads--;
	}
}

static void end_process(struct watched_process *process)
{
	vector_for_each(thread, &process->threads)
		end_thread(process, thread);
	free(process->threads.items);
	interpreter_forget(process->space.pid);
	space_clear(&process->space);
	close(process->task_folder);
	*process = processes.items[--processes.count];
}

static void list_threads(struct watched_process *process)
{
	AUTO_FREE char *folder = format_text("/proc/%d/task", process->space.pid);
	AUTO_FREE struct watched_thread *old = process->threads.items;
	size_t old_count = process->threads.count;
	text_list names = list_folder(folder);
	size_t next = 0;

	memset(&process->threads, 0, sizeof(process->threads));
	vector_for_each(name, &names) {
		pid_t tid = (pid_t)strtol(*name, NULL, 10);

		while (next < old_count && (old[next].tid < tid || old[next].is_gone))
			end_thread(process, &old[next++]);
		*vector_push(&process->threads) = next < old_count && old[next].tid == tid
							  ? old[next++]
							  : new_thread(process, tid);
	}
	while (next < old_count)
		end_thread(process, &old[next++]);
	text_list_free(&names);
}

/* Returns false if the process has ended. */
static bool update_threads(struct watched_process *process)
{
	struct stat status;

	if (fstat(process->task_folder, &status) != 0 || status.st_nlink <= OWN_LINKS)
		return false;

	bool has_changed = status.st_nlink - OWN_LINKS != process->threads.count;

	vector_for_each(thread, &process->threads)
		has_changed |= thread->is_gone;
	if (has_changed && !process->is_hidden)
		list_threads(process);
	return true;
}

static void add_process(const struct image_notice *notice)
{
	pid_t pid = pid_from_namespace(notice->pid_namespace, notice->pid);
	AUTO_FREE char *folder = format_text("/proc/%d/task", pid);
	struct watched_process process = {
		.space.pid = pid,
		.task_folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
		.is_foreign = notice->pid_namespace != own_pid_namespace()};

	if (process.task_folder < 0)
		return;
	/* It has become another program. */
	for (size_t index = processes.count; index-- > 0;)
		if (processes.items[index].space.pid == pid)
			end_process(&processes.items[index]);
	if (process.is_foreign)
		outlet_post(FACT_PID_ALIAS(.pid = pid, .own_pid = notice->pid,
					   .pid_namespace = notice->pid_namespace,
					   .start = notice->start_ticks));
	*vector_push(&processes) = process;
}

static void note_missed_images(void)
{
	static bool was_said;

	if (!was_said)
		outlet_note(
			SEVERITY_INFO, "stacks-missed", RECORD_NULL,
			"processes started faster than the sampler could follow, so some have no stacks of blocked threads and no Python frames");
	was_said = true;
}

static void add_new_images(void)
{
	static int tries;

	for (uint32_t number; (number = known_images + 1) <= session->last_image; known_images++) {
		const struct image_notice *slot = &session->notices[number % IMAGE_NOTICES];
		/* Pairs with the store in session_notify_sampler(). */
		uint32_t found = atomic_load(&slot->image);
		struct image_notice notice = {found, slot->pid, slot->pid_namespace,
					      slot->start_ticks};

		if (found == number && atomic_load(&slot->image) == number) {
			add_process(&notice);
		} else if (session->last_image - number >= IMAGE_NOTICES) {
			note_missed_images();
		} else if (++tries < MOST_TRIES) {
			return;
		}
		tries = 0;
	}
}

process_list *watched_update(void)
{
	add_new_images();
	for (size_t index = processes.count; index-- > 0;)
		if (!update_threads(&processes.items[index]))
			end_process(&processes.items[index]);
	return &processes;
}

void watched_finish(void)
{
	while (processes.count)
		end_process(processes.items);
}

bool watched_has_memory(const struct watched_process *process, const struct watched_thread *thread)
{
	int file = open_in_thread(process, thread->tid, "statm");
	char first = '0';

	if (file < 0)
		return false;

	bool has_size = read(file, &first, 1) == 1 && first != '0';

	close(file);
	return has_size;
}

void watched_give_up(struct watched_process *process)
{
	static bool was_said;

	if (!was_said)
		outlet_note(
			SEVERITY_INFO, "no-stacks", RECORD_NULL,
			"there are no stacks of blocked threads and no Python frames: the kernel does not let `trace` read process %d; that needs kernel.yama.ptrace_scope at 1 or less, a container that allows process_vm_readv, and a program that may dump core",
			process->space.pid);
	was_said = true;
	process->is_hidden = true;
}

struct whereabouts watched_whereabouts(struct watched_process *process,
				       struct watched_thread *thread)
{
	struct whereabouts where =
		remote_whereabouts(process->space.pid, thread->tid, thread->syscall_file);

	thread->is_gone |= where.error == ENOENT;
	return where;
}

struct run_times watched_run_times(const struct watched_process *process,
				   const struct watched_thread *thread)
{
	bool is_open = thread->schedstat_file >= 0;
	int file = is_open ? thread->schedstat_file
			   : open_in_thread(process, thread->tid, "schedstat");
	struct run_times times = read_run_times(file);

	if (file >= 0 && !is_open)
		close(file);
	return times;
}
