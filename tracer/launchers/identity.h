/* What the launchers' files share for telling a task who it is. */
#pragma once

#include "tracer/launchers/launcher.h"

/* -1 if the variable is not a number. */
long number_in(const char *variable);

/* Empty if the variable is not set. */
const char *text_in(const char *variable);

/* The id of the batch system's job, or an empty text. */
const char *batch_job(void);

/* Returns whether there is a rank. `count_variable` may be NULL. */
bool identity_read_ranks(struct task_identity *identity, const char *rank_variable,
			 const char *count_variable);

void identity_name_launch(struct task_identity *identity, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The launcher of the nearest ancestor that starts tasks, or NULL; `parent` is that ancestor. */
const struct launcher *nearest_task_parent(pid_t *parent);

/* Of this process and its ancestors, the one that the variable was first given to. 0 if it is not
 * set, or if another launcher stands between that one and this. */
pid_t first_process_with(const char *variable);

/* The words of /proc/PID/cmdline or /proc/PID/environ, as `file` says. */
text_list process_words(pid_t pid, const char *file);
