/* HPE Cray's Parallel Application Launch Service, whose commands are mpiexec and aprun. The options
 * are those of HPE's open versions of the two (cray/modules in Cray-HPE/craycli), and those that
 * sites' scripts use. */
#include <sys/stat.h>

#include "base/failure.h"
#include "base/files.h"
#include "tracer/launchers/identity.h"
#include "tracer/launchers/parsed_line.h"
#include "tracer/launchers/program_search.h"
#include "tracer/launchers/section_file.h"

static bool is_on_this_host_alone(const char *path)
{
	struct stat program;
	struct stat working_folder;

	return (has_prefix(path, "/tmp/") || has_prefix(path, "/dev/shm/") ||
		has_prefix(path, "/local/")) &&
	       stat(path, &program) == 0 && stat(".", &working_folder) == 0 &&
	       program.st_dev != working_folder.st_dev;
}

/* PALS copies the first word to the nodes, unless it is told not to. A copy of `trace` would not
 * find its libraries, so the copying is turned off, and the nodes must see the program. */
static int check_programs_are_shared(const struct parsed_line *parsed)
{
	if (sections_option(&parsed->sections, "b bypass-app-transfer no-transfer"))
		return 0;
	vector_for_each(section, parsed_line_task_sections(parsed))
		if (section_has_program(section) &&
		    is_on_this_host_alone(section->words[section->program]))
			return fail("%s would reach the other nodes only as PALS's copy; run it "
				    "from a shared folder",
				    section->words[section->program]);
	return 0;
}

static void turn_copying_off(const struct parsed_line *parsed, const struct section *section,
			     text_list *out)
{
	bool is_aprun = names_include(parsed->launcher->options->no_value, "b");

	if (section == parsed_line_task_sections(parsed)->items)
		text_list_add(out, copy_text(is_aprun ? "-b" : "--no-transfer"));
}

/* Only with Cray's own PMI is a task told how many there are. */
static bool identify(struct task_identity *identity)
{
	identity_name_launch(identity, "pals %s", text_in("PALS_APID"));
	return getenv("PALS_APID") && identity_read_ranks(identity, "PALS_RANKID", "PMI_SIZE");
}

static int prepare_task(struct task_command *command)
{
	command->file = program_on_path_or_here(command->words.items[0]);
	return 0;
}

static const struct option_lists mpiexec_options = {
	.no_value = "h l v abort-on-failure envall envnone exclusive genvall genvnone help label "
		    "line-buffer no-abort-on-failure no-label no-line-buffer no-sstartup "
		    "no-transfer no-vni shared single-node-vni sstartup transfer verbose version",
	.one_value = "d f n arch configfile cpu-bind depth envlist exclude-tasks file genvlist "
		     "gpu-bind host hostfile hostlist hosts include-tasks mem-bind np path pmi ppn "
		     "procinfo-file rankfile rlimits soft umask wdir",
	.two_values = "env genv",
	.task_count = "n np",
	.section_file = "configfile",
	.no_tasks = "h help version",
	.ships_program = "transfer",
};

static const struct option_lists aprun_options = {
	.no_value = "B C T b h q z abort-on-failure batch-args bypass-app-transfer help "
		    "no-abort-on-failure no-sstartup quiet reconnect silent ss sstartup "
		    "strict-memory-containment sync-output version zone-sort",
	.one_value =
		"D E F L N R S Z a d e j l m n p r access-mode architecture cc cp cpu-binding "
		"cpu-binding-file cpus-per-cu cpus-per-pe debug environment-override "
		"exclude-node-list exclude-node-list-file memory-per-pe mpmd-env node-list "
		"node-list-file p-governor p-state pes pes-per-node pes-per-numa-node pmi "
		"procinfo-file protection-domain relaunch specialized-cpus wdir zone-sort-secs",
	.task_count = "n pes",
	.no_tasks = "h help version",
};

const struct launcher pals_launchers[] = {
	{
		.name = "mpiexec",
		.maker = "Cray's, of PALS",
		.executables = "*/pals/*mpiexec */pals/*mpirun",
		.syntax = {.abbreviates = true, .joins_pairs = true},
		.options = &mpiexec_options,
		.section_file = {.splits_at_tabs = true,
				 .continues_lines = true,
				 .comment_start = whole_line_comment_start},
		.section_file_variable = "PALS_CONFIGFILE",
		.check_wrappable = check_programs_are_shared,
		.add_options = turn_copying_off,
		.task_parents = "palsd",
		.task_variable = "PALS_RANKID",
		.identify = identify,
		.prepare_task = prepare_task,
	},
	{
		.name = "aprun",
		.maker = "Cray's, of PALS",
		.executables = "*/aprun",
		.syntax = {.single_dash = DASH_NAME_OR_LETTERS, .abbreviates = true},
		.options = &aprun_options,
		.check_wrappable = check_programs_are_shared,
		.add_options = turn_copying_off,
		.identify = identify,
		.prepare_task = prepare_task,
	},
	{0},
};
