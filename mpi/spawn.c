/* MPI_Comm_spawn. The root's commands are put behind `trace task`, which makes the new world a
 * step of this run. A variable tells the children which call made them. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/executable.h"
#include "common/hash.h"
#include "mpi/constructors.h"
#include "mpi/event.h"
#include "mpi/members.h"

#define ENV_PROGRAM "/usr/bin/env"

struct command {
	const char **words; /* NULL if the command is left as it is */
	char local_path[PATH_MAX];
};

struct spawn {
	int64_t link;
	char setting[sizeof(SPAWN_VARIABLE) + 32];
	int count;
	const char **programs;
	const char *const **argvs;
	struct command commands[];
};

static bool has_key(word info, const char *key)
{
	int length = 0;
	int is_there = 0;

	if (info && info != mpi.info_null)
		mpi.Info_get_valuelen(info, key, &length, &is_there);
	return is_there;
}

/* The name under which exec finds the program that MPI would. NULL if that is not certain: then
 * MPI must search, and fail, as it does untraced. */
static const char *find_program(const char *program, word info, struct command *command)
{
	if (!program || (*program != '/' && (has_key(info, "wdir") || has_key(info, "path"))))
		return NULL;
	if (executable_find(program, command->local_path) == 0)
		return program;
	snprintf(command->local_path, sizeof(command->local_path), "./%s", program);
	return !mpi.is_mpich && access(command->local_path, X_OK) == 0 ? command->local_path : NULL;
}

static void wrap_command(struct spawn *spawn, int index, word info)
{
	struct command *command = &spawn->commands[index];
	const char *const *argv = spawn->argvs[index];
	const char *program = find_program(spawn->programs[index], info, command);
	const char *lead[] = {spawn->setting, trace_core_trace_path(), "task",
			      "--spawned",    trace_core_run_folder(), "--",
			      program};
	size_t count = 0;

	while (argv && argv[count])
		count++;
	/* `env` would take a path with an equals sign for a setting. */
	if (program && !strchr(trace_core_trace_path(), '=') && access(ENV_PROGRAM, X_OK) == 0)
		command->words = calloc(1, sizeof(lead) + (count + 1) * sizeof(char *));
	if (!command->words) {
		trace_core_note(
			SEVERITY_WARNING, "mpi-spawn-untraced", RECORD_NULL,
			"the spawned program %s runs untraced; name it by its absolute path",
			spawn->programs[index] ? spawn->programs[index] : "");
		return;
	}
	memcpy(command->words, lead, sizeof(lead));
	if (count)
		memcpy((char *)command->words + sizeof(lead), argv, count * sizeof(char *));
	spawn->programs[index] = ENV_PROGRAM;
	spawn->argvs[index] = command->words;
}

static struct spawn *wrap_commands(int count, word infos, const char *const *programs,
				   const char *const *const *argvs)
{
	static const char *const no_arguments[] = {NULL};
	size_t each_bytes = sizeof(struct command) + 2 * sizeof(void *);
	struct spawn *spawn = calloc(1, sizeof(*spawn) + (size_t)count * each_bytes);

	if (!spawn)
		return NULL;
	if (getrandom(&spawn->link, sizeof(spawn->link), GRND_NONBLOCK) < 0)
		spawn->link = (int64_t)hash_word(ticks_now(), (uint64_t)getpid());
	snprintf(spawn->setting, sizeof(spawn->setting), SPAWN_VARIABLE "=%" PRId64, spawn->link);
	spawn->count = count;
	spawn->programs = (void *)(spawn->commands + count);
	spawn->argvs = (void *)(spawn->programs + count);
	for (int index = 0; index < count; index++) {
		spawn->programs[index] = programs[index];
		spawn->argvs[index] = argvs && argvs[index] ? argvs[index] : no_arguments;
		wrap_command(spawn, index, handle_at(handle_address(infos, index)));
	}
	return spawn;
}

/* Begins the call. The commands count only at the root. */
static bool begin_as_root(struct call *call, word comm, word root)
{
	collective_begin(call, comm_find(comm), peer_of(root), RECORD_NULL, RECORD_NULL);
	call->spawn = NULL;
	return call->comm->size && call->comm->rank == (int)root;
}

void before_spawn(struct call *call, word comm, word root, word info, word *command, word *argv)
{
	const char *program = word_pointer(*command);
	const char *const *arguments = word_pointer(*argv);

	if (begin_as_root(call, comm, root))
		call->spawn = wrap_commands(1, (word)&info, &program, &arguments);
	if (call->spawn) {
		*command = (word)call->spawn->programs[0];
		*argv = (word)call->spawn->argvs[0];
	}
}

void before_spawn_multiple(struct call *call, word comm, word root, word count, word infos,
			   word *commands, word *argvs)
{
	if (begin_as_root(call, comm, root) && (int)count > 0 && infos && *commands)
		call->spawn = wrap_commands((int)count, infos, word_pointer(*commands),
					    word_pointer(*argvs));
	if (call->spawn) {
		*commands = (word)call->spawn->programs;
		*argvs = (word)call->spawn->argvs;
	}
}

void after_spawn(struct call *call, word made)
{
	struct spawn *spawn = call->spawn;

	constructor_add_half(call, made, spawn ? spawn->link : RECORD_NULL);
	for (int index = 0; spawn && index < spawn->count; index++)
		free(spawn->commands[index].words);
	free(spawn);
}

void spawn_find_parent(void)
{
	const char *link = getenv(SPAWN_VARIABLE);
	word parent = 0;

	mpi.Comm_get_parent((word)&parent);
	if (!parent || parent == mpi.comm_null)
		return;

	struct members members = members_of(parent);

	comm_add(parent, &members.shape,
		 (struct lineage){COMM_WORLD, UINT64_MAX,
				  link && comm_world.rank == 0 ? strtoll(link, NULL, 10)
							       : RECORD_NULL,
				  false, "MPI_Comm_spawn"});
}
