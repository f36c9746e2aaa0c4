/* Open MPI's mpirun, which is ORTE's up to release 4 and PRRTE's since, and PRRTE's own prun. */
#include <inttypes.h>

#include "base/failure.h"
#include "base/files.h"
#include "common/choice.h"
#include "common/hash.h"
#include "tracer/launchers/identity.h"
#include "tracer/launchers/parsed_line.h"
#include "tracer/launchers/program_search.h"
#include "tracer/launchers/section_file.h"

static size_t orte_comment_start(const char *line)
{
	size_t start = strcspn(line, "#");
	const char *slashes = strstr(line, "//");

	return slashes && slashes < line + start ? (size_t)(slashes - line) : start;
}

/* Beside a file these are for no section or for all, and otherwise for the first. */
static const char *orte_obstacle_to_moving(const struct parsed_line *parsed)
{
	const struct option_use *use =
		sections_option(&parsed->sections, "c n np x H host wd wdir path");

	return use ? parsed->sections.items->words[use->first] : NULL;
}

/* prte by that name starts a machine of daemons. */
static bool starts_daemons(const struct launcher_line *line)
{
	return strcmp(base_name(line->argv[0]), "prte") == 0;
}

/* prterun reads its line as Open MPI's mpirun or as PRRTE's own, which differ in one option. */
static bool acts_as_mpirun(const struct launcher_line *line)
{
	for (char *const *word = line->argv; word[0] && word[1]; word++)
		if (has_suffix(word[0], "-personality"))
			return strcmp(word[1], "ompi") == 0;
	return strcmp(text_in("PRTE_MCA_schizo_proxy"), "ompi") == 0 ||
	       strcmp(base_name(line->argv[0]), "prterun") != 0;
}

static int check_for_java(const struct parsed_line *parsed)
{
	vector_for_each(section, parsed_line_task_sections(parsed))
		if (section_has_program(section) &&
		    strcmp(base_name(section->words[section->program]), "java") == 0)
			return fail(
				"mpirun adds MPI's class path only if java is the program; give "
				"the paths yourself, and put `trace` just before java");
	return 0;
}

static bool identify(struct task_identity *identity)
{
	/* Before release 5 the namespace has only 16 bits that vary, but the key is random. It
	 * guards the job's traffic, so the report gets only a hash of it. */
	const char *key = text_in("OMPI_MCA_orte_precondition_transports");

	identity_name_launch(identity, "openmpi %s %016" PRIx64,
			     getenv("PMIX_NAMESPACE") ?: text_in("OMPI_MCA_ess_base_jobid"),
			     hash_bytes(0, key, strlen(key)));
	return identity_read_ranks(identity, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE") ||
	       (getenv("PRTE_LAUNCHED") && identity_read_ranks(identity, "PMIX_RANK", NULL));
}

/* Open MPI fills MPI_INFO_ENV from these. */
static void describe_program(char *const words[])
{
	char *arguments;
	size_t size;

	if (!getenv("OMPI_COMMAND"))
		return;

	FILE *out = must_have(open_memstream(&arguments, &size));

	for (char *const *word = words + 1; *word; word++)
		fprintf(out, "%s%s", word > words + 1 ? " " : "", *word);
	fclose(out);
	setenv("OMPI_COMMAND", base_name(words[0]), 1);
	if (words[1])
		setenv("OMPI_ARGV", must_have(arguments), 1);
	else
		unsetenv("OMPI_ARGV");
	free(arguments);
}

/* The order of the search is --path, PATH, the working folder. argv[0] stays as it was written. */
static int prepare_task(struct task_command *command)
{
	const char *name = command->words.items[0];

	describe_program(command->words.items);
	if (!strchr(name, '/'))
		command->file = program_search(getenv("OMPI_exec_path"), name)
					?: program_on_path_or_here(name);
	return 0;
}

/* What Open MPI 5 has kept of the earlier releases' options. */
#define OPEN_MPI_NO_VALUE                                                                          \
	"V h s v allow-run-as-root bind-to-core bycore bynode byslot continuous debug "            \
	"debug-daemons debug-daemons-file disable-recovery display-allocation "                    \
	"display-devel-allocation display-devel-map display-map do-not-launch "                    \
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
static const struct option_lists orte_options = {
	.no_value = OPEN_MPI_NO_VALUE
	"d q bind-to-socket crdebug debug-devel display-diffable-map display-topo "
	"do-not-resolve dvm enable-instant-on-support fwd-mpirun-port "
	"index-argv-by-rank novm output-proctable quiet tv use-regexp",
	.one_value = OPEN_MPI_ONE_VALUE
	"cartofile cf debugger hnp ompi-server report-events rf sstore-load "
	"xml-file",
	.two_values = "gmca mca",
	.task_count = "c n np",
	.section_file = "app",
	.no_tasks = "V h do-not-launch dvm help version",
	.ships_program = "s preload-binary",
	.renames_program = "index-argv-by-rank",
};

/* PRRTE 3.0 to 4.1 (src/mca/schizo), with what one of its commands has alone. */
#define PRRTE_OPTIONS(own_no_value, own_one_value)                                                    \
	{                                                                                             \
		.no_value = OPEN_MPI_NO_VALUE                                                         \
			"p allow-foreign-tools daemonize display-comm display-comm-finalize "         \
			"do-not-connect hetero-nodes no-aggregate-help no-app-prefix parsable "       \
			"parseable set-sid soft stop-in-app stop-in-init stop-on-exec system-server " \
			"system-server-first system-server-only uniform-nodes " own_no_value,         \
		.optional_value = "fwd-environment output-proctable",                                 \
		.one_value = OPEN_MPI_ONE_VALUE                                                       \
			"add-host add-hostfile amca app-pmix-prefix arch bindto display dvm dvm-uri " \
			"exec-agent file forward-signals gpu-support initial-errhandler keepalive "   \
			"mapby memory-alloc-kinds namespace num-connect-retries output "              \
			"output-directory pid pmix-prefix pset rankby rtos runtime-options set-env "  \
			"spawn-timeout stream-buffering tmpdir unset-env wait-to-connect "            \
			"with-ft " own_one_value,                                                     \
		.two_values = "append-env gmca gomca mca omca pmixmca prepend-env prtemca",           \
		.task_count = "c n np", .section_file = "app",                                        \
		.no_tasks = "V h do-not-launch help version", .ships_program = "s preload-binary",    \
		.renames_program = "path",                                                            \
	}

static const struct option_lists mpirun_options = PRRTE_OPTIONS("", "display-topo");
static const struct option_lists prun_options = PRRTE_OPTIONS("display-topo", "");

const struct launcher open_mpi_launchers[] = {
	{
		.name = "mpirun",
		.maker = "Open MPI's",
		.executables = "*/orterun",
		.daemon_executables = "*/orted",
		.syntax = {.single_dash = DASH_NAME_OR_LETTERS},
		.options = &orte_options,
		.section_file = {.colon_is_argument = true,
				 .max_words = SIZE_MAX,
				 .comment_start = orte_comment_start,
				 .obstacle_to_moving = orte_obstacle_to_moving},
		.check_wrappable = check_for_java,
		.task_parents = "orted orterun prte mpirun mpiexec",
		.identify = identify,
		.prepare_task = prepare_task,
	},
	{
		.name = "prte",
		.executables = "*/prte",
		.daemon_executables = "*/prted",
		.owns_line = starts_daemons,
	},
	/* Open MPI 5, whose mpirun runs prterun, a link to prte. */
	{
		.name = "mpirun",
		.maker = "Open MPI's",
		.executables = "*/prterun */prte",
		.front_ends = "mpirun mpiexec mpirun.openmpi",
		.behind_front_ends = "prterun",
		.owns_line = acts_as_mpirun,
		.syntax = {.abbreviates = true},
		.options = &mpirun_options,
		/* PRRTE only adds the file's words to its command line, and cuts long lines. */
		.section_file = {.comment_start = whole_line_comment_start},
		.check_wrappable = check_for_java,
		.identify = identify,
		.prepare_task = prepare_task,
	},
	{
		.name = "prun",
		.maker = "PRRTE's",
		.executables = "*/prun */prterun */prte",
		.syntax = {.abbreviates = true},
		.options = &prun_options,
		.section_file = {.comment_start = whole_line_comment_start},
		.identify = identify,
		.prepare_task = prepare_task,
	},
	{0},
};
