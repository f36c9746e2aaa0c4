/* Slurm's srun. The files named multi_prog* read its --multi-prog files. */
#include "tracer/launchers/slurm.h"

#include <unistd.h>

#include "base/failure.h"
#include "common/choice.h"
#include "tracer/launchers/identity.h"
#include "tracer/launchers/multi_prog_copy.h"
#include "tracer/launchers/parsed_line.h"
#include "tracer/launchers/program_search.h"

/* Slurm numbers the batch script, salloc's shell and the like from here. */
#define FIRST_SPECIAL_STEP 0xfffffff0L

static bool starts_multi_prog(const struct section *section)
{
	return getenv("SLURM_SRUN_MULTI") || section_option(section, "multi-prog");
}

static int check_variables(const struct parsed_line *parsed)
{
	static const char *const variables[] = {"SLURM_BCAST", "SRUN_CONTAINER",
						"SRUN_CONTAINER_ID", "PYXIS_CONTAINER_IMAGE"};

	(void)parsed;
	for (size_t index = 0; index < COUNT_OF(variables); index++)
		if (getenv(variables[index]))
			return fail("with %s set, srun would not start `trace` where it is "
				    "installed; unset it",
				    variables[index]);
	return 0;
}

/* srun names a new job after its first word, which output files and dependencies may rely on. In an
 * allocation the option would hide the job's name from the tasks, so there the step is "trace". */
static void keep_job_name(const struct parsed_line *parsed, const struct section *section,
			  text_list *out)
{
	if (!getenv("SLURM_JOB_ID") && !getenv("SLURM_JOB_NAME") &&
	    !sections_option(&parsed->sections, "J job-name jobid"))
		text_list_add(out, format_text("--job-name=%s",
					       base_name(section->words[section->program])));
}

static bool identify(struct task_identity *identity)
{
	long step = number_in("SLURM_STEP_ID");

	/* The shell of `srun --pty` starts many runs, all in the one step. */
	if (step < 0 || step >= FIRST_SPECIAL_STEP ||
	    (getenv("SLURM_PTY_PORT") && number_in("SLURM_TASK_PID") != getpid()))
		return false;
	identity_name_launch(identity, "slurm %s.%ld %s %s", text_in("SLURM_JOB_ID"), step,
			     text_in("SLURM_RESTART_COUNT"), text_in("SLURM_CLUSTER_NAME"));
	return identity_read_ranks(identity, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
}

/* The task's argv[0], which Slurm hands to execve. PATH is searched even for bin/model. */
static char *name_for_task(const char *name)
{
	char folder[PATH_MAX];

	if (name[0] == '.' && getcwd(folder, sizeof(folder)))
		return format_text("%s/%s", folder, name);
	if (name[0] == '/' || name[0] == '.')
		return copy_text(name);
	return program_search(getenv("PATH"), name) ?: copy_text(name);
}

char *slurm_find_program(const char *name)
{
	AUTO_FREE char *given = name_for_task(name);

	return program_in_working_folder(given);
}

static int prepare_task(struct task_command *command)
{
	text_list *words = &command->words;

	if (strcmp(words->items[0], MULTI_PROG_LOOKUP) == 0) {
		text_list lookup = *words;

		*words = (text_list){0};

		int result = multi_prog_look_up(lookup.items + 1, words);

		text_list_free(&lookup);
		if (result < 0 || !words->count)
			return result;
	}

	AUTO_FREE char *name = words->items[0];

	words->items[0] = name_for_task(name);
	command->file = program_in_working_folder(words->items[0]);
	return 0;
}

/* Slurm 22.05 to 26.05 (src/common/slurm_opt.c), and the plug-ins that start containers: Pyxis,
 * CSCS's Container Engine, Shifter and Singularity's. */
static const struct option_lists srun_options = {
	.no_value = "E H O Q V X Z h l s u v async consolidate-segments container-entrypoint "
		    "container-entrypoint-log container-mount-home container-readonly "
		    "container-remap-root container-writable contiguous debugger-test "
		    "disable-status exact help hold interactive label multi-prog no-allocate "
		    "no-container-entrypoint no-container-mount-home no-container-remap-root "
		    "overcommit oversubscribe parsable preserve-env quiet quit-on-interrupt "
		    "reboot spread-job spread-segments stepmgr test-only unbuffered usage "
		    "use-min-nodes verbose version wait-for-children whole",
	.optional_value = "I K k bcast compress exclusive external-launcher immediate "
			  "kill-on-bad-exit nice no-kill oom-kill-step overlap propagate pty "
			  "resv-ports send-libs x11",
	.one_value = "A B C D F G J L M N S T W b c d e i m n o p q r t w x accel-bind account "
		     "acctg-freq autocomplete bb bbf bcast-exclude begin chdir cluster "
		     "cluster-constraint clusters comment constraint container container-env "
		     "container-id container-image container-mounts container-name "
		     "container-save container-type container-workdir context core-spec "
		     "cores-per-socket cpu-bind cpu-freq cpu_bind cpus-per-gpu cpus-per-task "
		     "deadline delay-boot dependency distribution edf environment epilog error "
		     "exclude export extra extra-node-info gid gpu-bind gpu-freq gpus "
		     "gpus-per-node gpus-per-socket gpus-per-task gres gres-flags het-group hint "
		     "ignore-signals image input job-name jobid licenses mail-type mail-user "
		     "mcs-label mem mem-bind mem-per-cpu mem-per-gpu mem-update mincpus mpi "
		     "msg-timeout network nodefile nodelist nodes ntasks ntasks-per-core "
		     "ntasks-per-gpu ntasks-per-node ntasks-per-socket ntasks-per-tres open-mode "
		     "output pack-group partition power prefer priority profile prolog qos "
		     "relative reservation resources runtime segment signal "
		     "singularity-container slurmd-debug sockets-per-node switches task-epilog "
		     "task-prolog tasks-per-node thread-spec threads threads-per-core time "
		     "time-min tmp treewidth tres-bind tres-per-task uid wait wckey",
	.task_count = "n ntasks",
	.no_tasks = "V h autocomplete external-launcher help test-only usage version",
	.ships_program = "bcast",
	.container = "container container-id container-image container-name edf environment "
		     "image singularity-container",
	.returns_early = "async",
};

const struct launcher slurm_launchers[] = {
	{
		.name = "srun",
		.maker = "Slurm's",
		.executables = "*/srun",
		.syntax = {.single_dash = DASH_LETTERS, .abbreviates = true},
		.options = &srun_options,
		.task_count_variable = "SLURM_NTASKS",
		.sections_share_program = true,
		.starts_multi_prog = starts_multi_prog,
		.check_wrappable = check_variables,
		.add_options = keep_job_name,
		.task_parents = "slurmstepd",
		.identify = identify,
		.prepare_task = prepare_task,
	},
	{
		.name = "sbatch",
		.executables = "*/sbatch",
		.refusal = "sbatch runs its script later; put `trace` in the job's script",
	},
	{0},
};
