/* Launchers whose lines we cannot read. A `trace` just before the program still learns its rank. */
#include "tracer/launchers/definition.h"
#include "tracer/launchers/identity.h"

static bool identify_by(struct task_identity *identity, const char *launch, const char *rank)
{
	identity_name_launch(identity, "other %s", text_in(launch));
	return getenv(launch) && identity_read_ranks(identity, rank, NULL);
}

static bool identify(struct task_identity *identity)
{
	return identify_by(identity, "PALS_APID", "PALS_RANKID") ||
	       identify_by(identity, "PMIX_NAMESPACE", "PMIX_RANK");
}

const struct launcher other_launchers[] = {
	{
		.name = "the launcher",
		.executables = "*/aprun */jsrun */mpirun_rsh",
		.refusal = "its options are unknown here; put `trace` just before the program",
		.identify = identify,
	},
	{0},
};
