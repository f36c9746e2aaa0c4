/* PyTorch's torchrun, which is also `python -m torch.distributed.run`. An agent on each node starts
 * the workers as its own children, and starts them again after a failure. So its line is never
 * read: a worker is found as it starts, by its variables (torch/distributed/elastic/agent). */
#include <unistd.h>

#include "base/process.h"
#include "common/choice.h"
#include "tracer/launchers/definition.h"
#include "tracer/launchers/identity.h"

#define WORKER_VARIABLE "TORCHELASTIC_RESTART_COUNT"

/* The count of restarts is no use for naming an attempt, since each agent keeps its own. */
static bool identify(struct task_identity *identity)
{
	pid_t worker = first_process_with(WORKER_VARIABLE);
	char host[HOST_NAME_MAX + 1] = "";

	if (!worker || !identity_read_ranks(identity, "RANK", "WORLD_SIZE"))
		return false;

	AUTO_FREE char *agent = process_lasting_name(process_parent(worker));
	/* The port stays the same in all attempts only if it is the agents' own. */
	bool port_lasts = strcmp(text_in("TORCHELASTIC_USE_AGENT_STORE"), "True") == 0;

	gethostname(host, sizeof(host) - 1);
	snprintf(identity->agent, sizeof(identity->agent), "%s-%s", host, agent ?: "");
	identity->launch_may_recur = true;
	if (number_in("GROUP_WORLD_SIZE") == 1 && agent)
		identity_name_launch(identity, "torchrun %s", identity->agent);
	else
		identity_name_launch(identity, "torchrun %d %s %s:%s %s", identity->task_count,
				     batch_job(), text_in("MASTER_ADDR"),
				     port_lasts ? text_in("MASTER_PORT") : "",
				     text_in("TORCHELASTIC_RUN_ID"));
	return true;
}

/* With --run-path the workers set their variables themselves, long after they have started. */
static const char *caveat(char *const command[])
{
	bool is_torchrun = false;

	for (; *command; command++) {
		if (is_torchrun && names_include("--run-path --run_path", *command))
			return "with --run-path, torchrun's workers all appear as one rank; leave it out";
		is_torchrun |= names_include("torchrun torch.distributed.run", base_name(*command));
	}
	return NULL;
}

const struct launcher torchrun_launchers[] = {
	{
		.name = "torchrun",
		.task_variable = WORKER_VARIABLE,
		.is_tried_first = true,
		.option_for_trace = "--no-python",
		.caveat = caveat,
		.identify = identify,
	},
	{0},
};
