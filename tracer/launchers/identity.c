/* How a task learns its rank, and which launch it is part of. */
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "base/process.h"
#include "common/hash.h"
#include "tracer/launchers/launcher.h"

/* Slurm numbers the batch script, salloc's shell and the like from here. */
#define SLURM_FIRST_SPECIAL_STEP 0xfffffff0L

/* -1 if the variable is not a number. */
static long number_in(const char *variable)
{
	const char *text = getenv(variable);
	char *end;
	long number = text && *text ? strtol(text, &end, 10) : -1;

	return number >= 0 && !*end ? number : -1;
}

static const char *text_in(const char *variable)
{
	return getenv(variable) ?: "";
}

static bool read_ranks(struct task_identity *identity, const char *rank_variable,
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

static FILE *open_of_process(pid_t pid, const char *name)
{
	AUTO_FREE char *path = format_text("/proc/%d/%s", pid, name);

	return fopen(path, "re");
}

/* Returns the process's parent, or 0, and gives the process's own name. */
static pid_t read_process(pid_t pid, char name[16])
{
	FILE *file = open_of_process(pid, "stat");
	char line[128] = "";

	if (!file)
		return 0;

	const char *start = fgets(line, sizeof(line), file) ? strchr(line, '(') : NULL;
	const char *end = strrchr(line, ')');

	fclose(file);
	if (!start || !end || strlen(end) < sizeof(") S "))
		return 0;
	snprintf(name, 16, "%.*s", (int)(end - start - 1), start + 1);
	return (pid_t)strtol(end + strlen(") S "), NULL, 10);
}

/* Launchers nest, and each inherits the variables of those around it. The one that counts is the
 * nearest among our ancestors. */
static enum launcher find_nearest_daemon(pid_t *daemon)
{
	static const struct {
		const char *name;
		enum launcher launcher;
	} daemons[] = {
		{"slurmstepd", LAUNCHER_SRUN},	{"hydra_pmi_proxy", LAUNCHER_HYDRA},
		{"orted", LAUNCHER_OPEN_MPI},	{"orterun", LAUNCHER_OPEN_MPI},
		{"prte", LAUNCHER_OPEN_MPI},	{"mpirun", LAUNCHER_OPEN_MPI},
		{"mpiexec", LAUNCHER_OPEN_MPI},
	};

	for (pid_t pid = getppid(), parent; pid > 0; pid = parent) {
		char name[16] = "";

		parent = read_process(pid, name);
		*daemon = pid;
		for (size_t index = 0; index < COUNT_OF(daemons); index++)
			if (strncmp(name, daemons[index].name, strlen(daemons[index].name)) == 0)
				return daemons[index].launcher;
	}
	return LAUNCHER_NONE;
}

pid_t launcher_task_process(void)
{
	pid_t daemon;
	pid_t pid = getpid();

	if (find_nearest_daemon(&daemon) == LAUNCHER_NONE)
		return getppid();
	for (pid_t parent = getppid(); parent > 0 && parent != daemon; parent = process_parent(pid))
		pid = parent;
	return pid;
}

static bool identify_slurm(struct task_identity *identity)
{
	long step = number_in("SLURM_STEP_ID");

	/* The shell of `srun --pty` starts many runs, all in the one step. */
	if (step < 0 || step >= SLURM_FIRST_SPECIAL_STEP ||
	    (getenv("SLURM_PTY_PORT") && number_in("SLURM_TASK_PID") != getpid()))
		return false;
	snprintf(identity->launch, sizeof(identity->launch), "slurm %s.%ld %s %s",
		 text_in("SLURM_JOB_ID"), step, text_in("SLURM_RESTART_COUNT"),
		 text_in("SLURM_CLUSTER_NAME"));
	return read_ranks(identity, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
}

static bool identify_open_mpi(struct task_identity *identity)
{
	/* Before release 5 the namespace has only 16 bits that vary, but the key is random. It
	 * guards the job's traffic, so the report gets only a hash of it. */
	const char *key = text_in("OMPI_MCA_orte_precondition_transports");

	snprintf(identity->launch, sizeof(identity->launch), "openmpi %s %016" PRIx64,
		 getenv("PMIX_NAMESPACE") ?: text_in("OMPI_MCA_ess_base_jobid"),
		 hash_bytes(0, key, strlen(key)));
	return read_ranks(identity, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE");
}

/* The word after `option` on the process's command line, or NULL. */
static char *option_of_process(pid_t pid, const char *option)
{
	FILE *file = open_of_process(pid, "cmdline");
	char *word = NULL;
	size_t capacity = 0;
	bool is_value = false;

	while (file && getdelim(&word, &capacity, '\0', file) > 0) {
		if (is_value) {
			fclose(file);
			return word;
		}
		is_value = strcmp(word, option) == 0;
	}
	if (file)
		fclose(file);
	free(word);
	return NULL;
}

/* Hydra tells its tasks no name for the launch, but every proxy is told mpiexec's address. */
static char *name_hydra_launch(void)
{
	pid_t proxy;
	char host[HOST_NAME_MAX + 1] = "";

	if (getenv("I_MPI_HYDRA_UUID"))
		return copy_text(getenv("I_MPI_HYDRA_UUID"));
	if (find_nearest_daemon(&proxy) == LAUNCHER_HYDRA) {
		AUTO_FREE char *address = option_of_process(proxy, "--control-port");
		AUTO_FREE char *world = option_of_process(proxy, "--pgid");

		if (address)
			return format_text("%s %s", address, world ?: "0");
	}
	/* Better a run for each task than two launches in one run. */
	gethostname(host, sizeof(host) - 1);
	return format_text("task %s %d", host, getpid());
}

static bool identify_hydra(struct task_identity *identity)
{
	/* Slurm's PMI-2 sets the same variables for the rank, but not this one. */
	if (!getenv("MPI_LOCALRANKID") ||
	    !(read_ranks(identity, "PMI_RANK", "PMI_SIZE") || read_ranks(identity, "PMI_ID", NULL)))
		return false;

	AUTO_FREE char *name = name_hydra_launch();

	snprintf(identity->launch, sizeof(identity->launch), "hydra %s", name);
	return true;
}

/* Launchers that we cannot wrap, for a `trace` that stands just before the program. */
static bool identify_other(struct task_identity *identity)
{
	static const struct {
		const char *launch;
		const char *rank;
	} variables[] = {{"PALS_APID", "PALS_RANKID"}, {"PMIX_NAMESPACE", "PMIX_RANK"}};

	for (size_t index = 0; index < COUNT_OF(variables); index++) {
		const char *launch = getenv(variables[index].launch);

		if (launch && read_ranks(identity, variables[index].rank, NULL)) {
			snprintf(identity->launch, sizeof(identity->launch), "other %s", launch);
			return true;
		}
	}
	return false;
}

static bool identify_as(enum launcher launcher, struct task_identity *identity)
{
	return (launcher == LAUNCHER_SRUN && identify_slurm(identity)) ||
	       (launcher == LAUNCHER_OPEN_MPI && identify_open_mpi(identity)) ||
	       (launcher == LAUNCHER_HYDRA && identify_hydra(identity));
}

bool launcher_identify_task(enum launcher launcher, struct task_identity *identity)
{
	pid_t daemon;

	/* With no daemon in sight, as in a container: an mpirun runs in Slurm, not around it. */
	if (identify_as(launcher, identity) ||
	    identify_as(find_nearest_daemon(&daemon), identity) || identify_open_mpi(identity) ||
	    identify_hydra(identity) || identify_slurm(identity) || identify_other(identity))
		return true;
	*identity = (struct task_identity){0};
	return false;
}
