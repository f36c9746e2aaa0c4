/* Flux's `flux run` (src/bindings/python/flux/cli in flux-core). Its other subcommands, such as
 * `flux start`, are traced as any program is, so a `flux run` below them is still caught. */
#include "common/choice.h"
#include "tracer/launchers/identity.h"
#include "tracer/launchers/parsed_line.h"

/* Flux names a job after its first word. */
static void keep_job_name(const struct parsed_line *parsed, const struct section *section,
			  text_list *out)
{
	if (!sections_option(&parsed->sections, "job-name"))
		text_list_add(out, format_text("--job-name=%s",
					       base_name(section->words[section->program])));
}

/* A job's id counts from the start of its instance, which may be a job of Flux or of Slurm. */
static bool identify(struct task_identity *identity)
{
	identity_name_launch(identity, "flux %s %s %s", text_in("FLUX_JOB_ID"),
			     text_in("SLURM_JOB_ID"), text_in("FLUX_JOB_ID_PATH"));
	return getenv("FLUX_JOB_ID") &&
	       identity_read_ranks(identity, "FLUX_TASK_RANK", "FLUX_JOB_SIZE");
}

static const struct option_lists run_options = {
	.no_value = "h l u v x debug-emulate dry-run exclusive help label-io list-plugins quiet "
		    "unbuffered verbose",
	.one_value =
		"B N S c g n o q t add-file bank begin-time cores cores-per-task cwd dependency "
		"env env-file env-remove error flags gpus-per-node gpus-per-task input "
		"job-name nodes ntasks output queue requires rlimit setattr setopt signal "
		"taskmap tasks-per-core tasks-per-node time-limit urgency wait-event",
	.task_count = "n ntasks",
	.no_tasks = "h dry-run help list-plugins",
};

const struct launcher flux_launchers[] = {
	{
		.name = "flux run",
		.maker = "Flux's",
		.executables = "*/flux:run",
		.has_subcommand = true,
		.syntax = {.single_dash = DASH_LETTERS,
			   .abbreviates = true,
			   .lacks_sections = true},
		.options = &run_options,
		.add_options = keep_job_name,
		.task_parents = "flux-shell",
		.task_variable = "FLUX_TASK_RANK",
		.identify = identify,
	},
	{
		.name = "flux submit",
		.executables = "*/flux:submit */flux:bulksubmit",
		.refusal = "the job runs later; put `trace` just before the program",
	},
	{
		.name = "flux batch",
		.executables = "*/flux:batch */flux:alloc",
		.refusal =
			"the commands run in another instance; put `trace` before `flux run` there",
	},
	{0},
};
