/* Hydra, the mpiexec of MPICH and of the MPIs that descend from it, such as Intel's. */
#include <unistd.h>

#include "tracer/launchers/identity.h"
#include "tracer/launchers/parsed_line.h"

/* An option for the whole job may be repeated in the file, but not on the command line. */
static const char *obstacle_to_moving(const struct parsed_line *parsed)
{
	vector_for_each(word, &parsed->file_words)
		if (strchr(*word, '#'))
			return *word;
	vector_for_each(section, &parsed->file_sections) {
		vector_for_each(use, &section->options)
			if (!names_include("n np wdir env envall envlist envnone genv",
					   use->name) &&
			    (sections_option(&parsed->sections, use->name) ||
			     sections_option(&parsed->file_sections, use->name) != use))
				return section->words[use->first];
	}
	return NULL;
}

static const char *word_after(const text_list *words, const char *option)
{
	vector_for_each(word, words)
		if (strcmp(*word, option) == 0)
			return word[1];
	return NULL;
}

/* Hydra tells its tasks no name for the launch, but every proxy is told mpiexec's address. */
static void name_launch(struct task_identity *identity)
{
	pid_t proxy;
	char host[HOST_NAME_MAX + 1] = "";
	text_list words =
		nearest_task_parent(&proxy) ? process_words(proxy, "cmdline") : (text_list){0};
	const char *address = word_after(&words, "--control-port");

	gethostname(host, sizeof(host) - 1);
	if (getenv("I_MPI_HYDRA_UUID"))
		identity_name_launch(identity, "hydra %s", getenv("I_MPI_HYDRA_UUID"));
	else if (address)
		identity_name_launch(identity, "hydra %s %s", address,
				     word_after(&words, "--pgid") ?: "0");
	else /* Better a run for each task than two launches in one run. */
		identity_name_launch(identity, "hydra task %s %d", host, getpid());
	text_list_free(&words);
}

static bool identify(struct task_identity *identity)
{
	/* Slurm's PMI-2 sets the same variables for the rank, but not this one. */
	if (!getenv("MPI_LOCALRANKID") || !(identity_read_ranks(identity, "PMI_RANK", "PMI_SIZE") ||
					    identity_read_ranks(identity, "PMI_ID", NULL)))
		return false;
	name_launch(identity);
	return true;
}

/* MPICH 4.0 to 5.0 (src/pm/hydra) and Intel MPI 2021.17. Intel's -trace and -check_mpi are left
 * unknown, since the word after them may or may not be their value. */
static const struct option_lists mpiexec_options = {
	.no_value = "h l v aps dac debug disable-auto-cleanup disable-hostname-propagation "
		    "disable-x enable-auto-cleanup enable-hostname-propagation enable-x envall "
		    "envnone gdb gdb-ia genvall genvnone help hybrid-hosts ilp64 info mps "
		    "noconf nolocal pmi-port pmi_args prepend-rank prepend-timestamp "
		    "print-all-exitcodes print-rank-map profile prot report-bindings rr "
		    "silent-abort skip-launch-node trace-collectives trace-pt2pt tv v6 verbose "
		    "version",
	.one_value = "f g n r s bind-to binding bootstrap bootstrap-exec bootstrap-exec-args "
		     "configfile cpu-bind demux envexcl envlist errfile errfile-pattern gdb-args "
		     "gdba genvexcl genvlist gpath gpu-subdevs-per-proc gpus-per-proc grr gtool "
		     "gtoolfile gwdir host hostfile hostlist hosts hosts-group iface launcher "
		     "launcher-exec localhost machine machinefile machinelist machines map-by "
		     "membind memory-alloc-kinds nameserver np order-nodes outfile "
		     "outfile-pattern output-from path perhost pmi-connect ppn prepend-pattern "
		     "rankmap rmk rsh topolib tree-width tune tva usize wdir",
	.two_values = "env genv",
	.task_count = "n np",
	.section_file = "configfile",
	/* A lone MPI process that spawns others starts mpiexec with
	   -pmi_args. */
	.no_tasks = "h gdba help info pmi_args tva version",
	.renames_program = "aps gdb gdb-ia gpath gtool gtoolfile mps path tv",
};

const struct launcher hydra_launchers[] = {
	{
		.name = "mpiexec",
		.maker = "hydra, of MPICH's family",
		.executables = "*/mpiexec.hydra",
		.daemon_executables = "*/hydra_pmi_proxy",
		.front_ends = "mpirun mpiexec",
		.behind_front_ends = "mpiexec.hydra",
		.syntax = {.ignores_case = true, .joins_pairs = true},
		.options = &mpiexec_options,
		/* Hydra has room for 1,000 words, and does not check that a file fits. */
		.section_file = {.splits_at_tabs = true,
				 .continues_lines = true,
				 .keeps_comments = true,
				 .max_words = 990,
				 .obstacle_to_moving = obstacle_to_moving},
		.section_file_variable = "HYDRA_CONFIG_FILE",
		.task_parents = "hydra_pmi_proxy",
		.identify = identify,
	},
	{0},
};
