/* For the processes of ours that stand beside the program, and watch it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <unistd.h>

/* 0 if there is none, or it cannot be seen. */
pid_t process_parent(pid_t pid);

/* Where its first thread last ran; -1 if it has ended. */
int process_core(pid_t pid);

/* From a thread's `schedstat`. All zeros if that cannot be read, or the kernel does not keep it. */
struct run_times {
	int64_t cpu_ns;
	int64_t ready_ns; /* waiting for a core */
	int64_t runs;
};

/* `schedstat` is that file, or -1. */
struct run_times read_run_times(int schedstat);

/* With its start time, a pid names one process for good. NULL for one that has ended. */
char *process_lasting_name(pid_t pid);

/* 0 once that process has ended. */
pid_t process_by_lasting_name(const char *name);

/* Signals a process and its descendants. */
void process_signal_tree(pid_t pid, int signal_number);

/* Closes all but standard error and those that are named; -1 is none. Whoever waits for the program
 * to close a pipe must not wait for us too. */
#define close_descriptors(...) close_descriptors_but((const int[]){__VA_ARGS__, STDERR_FILENO})
void close_descriptors_but(const int kept[]);

/* The task is often bound to one core, which is the program's. */
void use_any_core(void);

/* Does both, and leaves the program's signals and process group. */
void detach_from_program(int kept_descriptor, int also_kept);

/* Whether all its threads have ended. Before Linux 5.3, only once its parent has waited for it. */
bool process_has_ended(pid_t pid);

/* A descriptor with which to ask that often, or -1. */
int process_handle(pid_t pid);
bool handle_has_ended(int handle);

/* Whether a signal has stopped it. */
bool process_is_stopped(pid_t pid);

/* The signal that killed a process for which nobody has waited yet; else 0. */
int unreaped_signal(pid_t pid);
