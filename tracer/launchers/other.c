/* Launchers whose lines we cannot read. Most tell their tasks the rank in one of a few ways. */
#include "tracer/launchers/definition.h"
#include "tracer/launchers/identity.h"

static bool identify_by_pmix(struct task_identity *identity)
{
	identity_name_launch(identity, "other %s", text_in("PMIX_NAMESPACE"));
	return getenv("PMIX_NAMESPACE") &&
	       identity_read_ranks(identity, "PMIX_RANK",
				   getenv("PMI_SIZE") ? "PMI_SIZE" : "OMPI_COMM_WORLD_SIZE");
}

/* A rank alone in its world gains nothing from these variables, and shells inherit them. */
static bool identify_by_pmi(struct task_identity *identity)
{
	if (!identity_read_ranks(identity, "PMI_RANK", "PMI_SIZE") || identity->task_count < 2)
		return false;
	identity_name_launch(identity, "pmi %d %s %s %s", identity->task_count, batch_job(),
			     text_in("PMI_JOBID"), text_in("PMI_KVSNAME"));
	identity->launch_may_recur = true;
	return true;
}

/* The variables that torch.distributed reads. Without LOCAL_RANK, RANK often numbers the nodes. */
static bool identify_as_pytorch_does(struct task_identity *identity)
{
	if (!getenv("LOCAL_RANK") || !identity_read_ranks(identity, "RANK", "WORLD_SIZE") ||
	    identity->task_count < 2)
		return false;
	identity_name_launch(identity, "rank %d %s %s:%s", identity->task_count, batch_job(),
			     text_in("MASTER_ADDR"), text_in("MASTER_PORT"));
	identity->launch_may_recur = true;
	return true;
}

const struct launcher other_launchers[] = {
	{
		.name = "a PMIx launcher",
		.executables = "*/jsrun */mpirun_rsh",
		.refusal = "its options are unknown here; put `trace` just before the program",
		.usual_names = "*/mpiexec* */mpirun* */*run */flux",
		.task_variable = "PMIX_RANK",
		.identify = identify_by_pmix,
	},
	{.name = "a PMI launcher", .task_variable = "PMI_RANK", .identify = identify_by_pmi},
	{.name = "a PyTorch launcher",
	 .task_variable = "RANK",
	 .identify = identify_as_pytorch_does},
	{0},
};
