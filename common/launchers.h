/* The launchers that we know, by the base name of their real executable. */
#pragma once

#include <string.h>

enum launcher {
	LAUNCHER_NONE,
	LAUNCHER_SRUN,
	LAUNCHER_OPEN_MPI,
	LAUNCHER_HYDRA,
	/* Starts its tasks later, or in a way that we cannot wrap: they run untraced. */
	LAUNCHER_UNSUPPORTED,
	/* A launcher's own daemon, which a lone MPI process starts: no part of the program. */
	LAUNCHER_DAEMON,
};

static inline enum launcher launcher_by_name(const char *name)
{
	static const struct {
		const char *name;
		enum launcher launcher;
	} known[] = {
		{"srun", LAUNCHER_SRUN},
		{"orterun", LAUNCHER_OPEN_MPI},
		/* Open MPI 5's mpirun runs prterun, which is a link to prte. */
		{"prterun", LAUNCHER_OPEN_MPI},
		{"prte", LAUNCHER_OPEN_MPI},
		{"mpiexec.hydra", LAUNCHER_HYDRA},
		{"sbatch", LAUNCHER_UNSUPPORTED},
		{"aprun", LAUNCHER_UNSUPPORTED},
		{"jsrun", LAUNCHER_UNSUPPORTED},
		{"mpirun_rsh", LAUNCHER_UNSUPPORTED},
		{"orted", LAUNCHER_DAEMON},
		{"prted", LAUNCHER_DAEMON},
		{"hydra_pmi_proxy", LAUNCHER_DAEMON},
	};

	for (size_t index = 0; index < sizeof(known) / sizeof(*known); index++)
		if (strcmp(name, known[index].name) == 0)
			return known[index].launcher;
	return LAUNCHER_NONE;
}
