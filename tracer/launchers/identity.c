/* How a task learns its rank, and which launch it is part of. */
#include "tracer/launchers/identity.h"

#include <stdarg.h>
#include <unistd.h>

#include "base/process.h"
#include "common/environment.h"
#include "tracer/launchers/definition.h"

long number_in(const char *variable)
{
	const char *text = getenv(variable);
	char *end;
	long number = text && *text ? strtol(text, &end, 10) : -1;

	return number >= 0 && !*end ? number : -1;
}

const char *text_in(const char *variable)
{
	return getenv(variable) ?: "";
}

const char *batch_job(void)
{
	return getenv("SLURM_JOB_ID") ?: getenv("PBS_JOBID") ?: text_in("LSB_JOBID");
}

bool identity_read_ranks(struct task_identity *identity, const char *rank_variable,
			 const char *count_variable)
{
	long rank = number_in(rank_variable);
	long count = count_variable ? number_in(count_variable) : 0;

	if (rank < 0 || rank > INT_MAX)
		return false;
	identity->rank = (int)rank;
	identity->task_count = count > rank && count <= INT_MAX ? (int)count : 0;
	return true;
}

void identity_name_launch(struct task_identity *identity, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(identity->launch, sizeof(identity->launch), format, arguments);
	va_end(arguments);
}

text_list process_words(pid_t pid, const char *file)
{
	AUTO_FREE char *path = format_text("/proc/%d/%s", pid, file);
	AUTO_FREE char *word = NULL;
	FILE *in = fopen(path, "re");
	size_t capacity = 0;
	text_list words = {0};

	while (in && getdelim(&word, &capacity, '\0', in) > 0)
		text_list_add(&words, copy_text(word));
	if (in)
		fclose(in);
	return words;
}

static const struct launcher *launcher_of_parent(pid_t pid)
{
	text_list name = process_words(pid, "comm");
	const struct launcher *found = NULL;

	for_each_launcher(launcher) {
		const char *cursor = launcher->task_parents;
		const char *start;
		size_t length;

		while (!found && name.count && (length = names_next(&cursor, &start)))
			if (strncmp(name.items[0], start, length) == 0)
				found = launcher;
	}
	text_list_free(&name);
	return found;
}

/* Launchers nest, and each inherits the variables of those around it. So the nearest counts. */
const struct launcher *nearest_task_parent(pid_t *parent)
{
	for (*parent = getppid(); *parent > 0; *parent = process_parent(*parent)) {
		const struct launcher *launcher = launcher_of_parent(*parent);

		if (launcher)
			return launcher;
	}
	return NULL;
}

static bool started_with(pid_t pid, const char *variable)
{
	text_list entries = process_words(pid, "environ");
	bool has_it = environment_value(entries.items, variable);

	text_list_free(&entries);
	return has_it;
}

pid_t first_process_with(const char *variable)
{
	pid_t pid = getpid();

	if (!getenv(variable))
		return 0;
	for (pid_t parent = getppid(); parent > 0; parent = process_parent(pid)) {
		if (launcher_of_parent(parent))
			return 0;
		if (!started_with(parent, variable))
			break;
		pid = parent;
	}
	return pid;
}

pid_t launcher_task_process(const struct task_identity *identity)
{
	const char *variable = identity->launcher->task_variable;
	pid_t first = variable ? first_process_with(variable) : 0;
	pid_t daemon;
	pid_t pid = getpid();

	if (first)
		return first;
	if (!nearest_task_parent(&daemon))
		return getppid();
	for (pid_t parent = getppid(); parent > 0 && parent != daemon; parent = process_parent(pid))
		pid = parent;
	return pid;
}

static bool identify_as(const struct launcher *launcher, struct task_identity *identity)
{
	*identity = (struct task_identity){.launcher = launcher};
	if (launcher && launcher->identify && launcher->identify(identity))
		return true;
	*identity = (struct task_identity){0};
	return false;
}

bool launcher_identify_task(const struct launcher *launcher, struct task_identity *identity)
{
	pid_t parent;

	if (identify_as(launcher, identity))
		return true;
	for_each_launcher(other)
		if (other->is_tried_first && identify_as(other, identity))
			return true;
	if (identify_as(nearest_task_parent(&parent), identity))
		return true;
	for_each_launcher(other)
		if (identify_as(other, identity))
			return true;
	return false;
}
