/* The tables join the options of several releases. One that a release lacks does no harm there:
 * the launcher refuses it, wrapped or not. */
#include "tracer/launchers/dialect.h"

#include "common/choice.h"

/* Slurm 22.05 to 24.11 (src/common/slurm_opt.c), and the container plug-in Pyxis. */
static const struct dialect srun = {
	.name = "srun",
	.syntax = SYNTAX_GETOPT,
	.no_value = "E H O Q V X Z h l s u v contiguous debugger-test disable-status exact help "
		    "hold interactive label multi-prog no-allocate overcommit oversubscribe "
		    "preserve-env quiet quit-on-interrupt reboot spread-job stepmgr test-only "
		    "unbuffered usage use-min-nodes verbose version whole",
	.optional_value = "I K k bcast compress exclusive external-launcher immediate "
			  "kill-on-bad-exit nice no-kill oom-kill-step overlap propagate pty "
			  "resv-ports send-libs x11",
	.one_value =
		"A B C D F G J L M N S T W b c d e i m n o p q r t w x accel-bind account "
		"acctg-freq autocomplete bb bbf bcast-exclude begin chdir cluster "
		"cluster-constraint clusters comment constraint container container-id "
		"container-image container-name context core-spec cores-per-socket cpu-bind "
		"cpu-freq cpu_bind cpus-per-gpu cpus-per-task deadline delay-boot dependency "
		"distribution epilog error exclude export extra extra-node-info gid gpu-bind "
		"gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task gres gres-flags "
		"het-group hint input job-name jobid licenses mail-type mail-user mcs-label mem "
		"mem-bind mem-per-cpu mem-per-gpu mincpus mpi msg-timeout network nodefile "
		"nodelist nodes ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node "
		"ntasks-per-socket ntasks-per-tres open-mode output pack-group partition power "
		"prefer priority profile prolog qos relative reservation segment signal "
		"slurmd-debug sockets-per-node switches task-epilog task-prolog tasks-per-node "
		"thread-spec threads threads-per-core time time-min tmp treewidth tres-bind "
		"tres-per-task uid wait wckey",
	.task_count = "n ntasks",
	.no_tasks = "V h autocomplete external-launcher help test-only usage version",
	.ships_program = "bcast",
	.container = "container container-id container-image container-name",
};

/* What Open MPI 5 has kept of the earlier releases' options. */
#define OPEN_MPI_NO_VALUE                                                                          \
	"V h s v allow-run-as-root bind-to-core bycore bynode byslot continuous debug "            \
	"debug-daemons debug-daemons-file disable-recovery display-allocation "                    \
	"display-devel-allocation display-devel-map display-map display-topo do-not-launch "       \
	"enable-recovery get-stack-traces help leave-session-attached merge-stderr-to-stdout "     \
	"nolocal nooversubscribe noprefix oversubscribe pernode preload-binary report-bindings "   \
	"report-child-jobs-separately report-state-on-timeout set-cwd-to-session-dir "             \
	"show-progress tag-output timestamp-output use-hwthread-cpus verbose version xml "
#define OPEN_MPI_ONE_VALUE                                                                         \
	"H N c n x am app bind-to cpu-list cpu-set cpus-per-proc cpus-per-rank default-hostfile "  \
	"host hostfile launch-agent machinefile map-by max-restarts max-vm-size np npernode "      \
	"npersocket output-filename path personality ppr prefix preload-files rank-by rankfile "   \
	"report-pid report-uri stdin timeout tune wd wdir xterm "

/* Open MPI 3 and 4 (orte/mca/schizo/ompi/schizo_ompi.c). */
static const struct dialect orte = {
	.name = "mpirun",
	.syntax = SYNTAX_ORTE,
	.no_value = OPEN_MPI_NO_VALUE
	"d q bind-to-socket crdebug debug-devel display-diffable-map do-not-resolve dvm "
	"enable-instant-on-support fwd-mpirun-port index-argv-by-rank novm output-proctable quiet "
	"tv use-regexp",
	.one_value = OPEN_MPI_ONE_VALUE
	"cartofile cf debugger hnp ompi-server report-events rf sstore-load xml-file",
	.two_values = "gmca mca",
	.task_count = "c n np",
	.section_file = "app",
	.no_tasks = "V h do-not-launch dvm help version",
	.ships_program = "s preload-binary",
	.renames_program = "index-argv-by-rank",
};

/* Open MPI 5, whose launcher is PRRTE's (src/mca/schizo/ompi and src/mca/schizo/prte there). */
static const struct dialect prrte = {
	.name = "mpirun",
	.syntax = SYNTAX_PRRTE,
	.no_value = OPEN_MPI_NO_VALUE
	"p display-comm display-comm-finalize no-aggregate-help parsable parseable set-sid soft "
	"stop-in-app stop-in-init stop-on-exec no-app-prefix",
	.optional_value = "fwd-environment output-proctable",
	.one_value = OPEN_MPI_ONE_VALUE
	"add-host add-hostfile amca arch display dvm file forward-signals initial-errhandler "
	"keepalive memory-alloc-kinds output output-directory pset runtime-options spawn-timeout "
	"stream-buffering tmpdir with-ft "
	"app-pmix-prefix exec-agent gpu-support pmix-prefix set-env unset-env",
	.two_values = "append-env gmca gomca mca omca pmixmca prepend-env prtemca",
	.task_count = "c n np",
	.section_file = "app",
	.no_tasks = "V h do-not-launch help version",
	.ships_program = "s preload-binary",
	.renames_program = "path",
};

/* MPICH (src/pm/hydra), and the placement options that Intel MPI adds. */
static const struct dialect hydra = {
	.name = "mpiexec",
	.syntax = SYNTAX_HYDRA,
	.no_value = "h l v dac debug disable-auto-cleanup disable-hostname-propagation "
		    "disable-x enable-auto-cleanup enable-hostname-propagation enable-x envall "
		    "envnone genvall genvnone help hybrid-hosts info pmi-port pmi_args "
		    "prepend-rank print-all-exitcodes profile report-bindings rr "
		    "skip-launch-node verbose version",
	.one_value = "f g n bind-to binding bootstrap bootstrap-exec configfile demux envlist "
		     "errfile errfile-pattern genvlist gpu-subdevs-per-proc gpus-per-proc grr "
		     "host hostfile hostlist hosts iface launcher launcher-exec localhost "
		     "machine machinefile machinelist machines map-by membind memory-alloc-kinds "
		     "nameserver np order-nodes outfile outfile-pattern output-from perhost ppn "
		     "prepend-pattern rankmap rmk topolib usize wdir",
	.two_values = "env genv",
	.task_count = "n np",
	.section_file = "configfile",
	/* A lone MPI process that spawns others starts mpiexec with -pmi_args. */
	.no_tasks = "h help info pmi_args version",
};

const struct dialect *dialect_of(const struct launcher_line *line)
{
	switch (line->launcher) {
	case LAUNCHER_SRUN:
		return &srun;
	case LAUNCHER_OPEN_MPI:
		return strcmp(base_name(line->executable), "orterun") == 0 ? &orte : &prrte;
	case LAUNCHER_HYDRA:
		return &hydra;
	default:
		return NULL;
	}
}

size_t names_next(const char **cursor, const char **name)
{
	if (!*cursor)
		return 0;
	*name = *cursor + strspn(*cursor, " ");

	size_t length = strcspn(*name, " ");

	*cursor = *name + length;
	return length;
}

bool names_include(const char *list, const char *name)
{
	const char *known;
	size_t length;

	while ((length = names_next(&list, &known)))
		if (strncmp(known, name, length) == 0 && !name[length])
			return true;
	return false;
}
