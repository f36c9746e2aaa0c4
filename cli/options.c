#include "cli/options.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/failure.h"
#include "base/rank_list.h"
#include "base/source_table.h"
#include "cli/arguments.h"
#include "cli/options_gpu.h"
#include "cli/options_nsys.h"
#include "cli/options_system.h"
#include "common/choice.h"
#include "common/ring.h"

enum {
	MIN_REPORT_BYTES = 1024 * 1024,
};

static struct settings *settings_of(void *profile)
{
	return &((struct profile *)profile)->request.settings;
}

static int take_sources(void *context, const char *list)
{
	struct profile *profile = context;
	uint32_t sources;

	if (sources_parse(list, &sources) < 0)
		return -1;
	profile->sources = profile->sources_are_from_file ? sources : profile->sources | sources;
	profile->sources_are_from_file = false;
	profile->has_sources = true;
	return 0;
}

static int take_output(void *context, const char *name)
{
	((struct profile *)context)->request.output = name;
	return 0;
}

static int take_overwrite(void *context, const char *value)
{
	((struct profile *)context)->request.overwrite = switch_is_on(value);
	return 0;
}

static int take_selection(void *context, const char *selection)
{
	*vector_push(&((struct profile *)context)->selections) = selection;
	return 0;
}

static int take_ranks(void *context, const char *list)
{
	if (!*list || !rank_list_is_valid(list))
		return fail("'%s' is no list of ranks; write one such as 0,8-15", list);
	if (snprintf(settings_of(context)->ranks, RANK_LIST_MAX_BYTES, "%s", list) >=
	    RANK_LIST_MAX_BYTES)
		return fail("the list is longer than %d characters; use ranges such as 8-15",
			    RANK_LIST_MAX_BYTES - 1);
	return 0;
}

static int take_keep_last(void *context, const char *time)
{
	return parse_duration(time, &settings_of(context)->keep_last_ns);
}

static int take_save_on_stall(void *context, const char *time)
{
	int64_t *stall_ns = &settings_of(context)->stall_ns;

	if (parse_duration(time, stall_ns) < 0)
		return -1;
	return *stall_ns ? 0 : fail("every call would be a stall; give a time such as 200ms");
}

static int take_summary(void *context, const char *value)
{
	settings_of(context)->summary = switch_is_on(value);
	return 0;
}

static int take_delay(void *context, const char *time)
{
	return parse_duration(time, &settings_of(context)->delay_ns);
}

static int take_start_later(void *context, const char *value)
{
	settings_of(context)->starts_later = switch_is_on(value);
	return 0;
}

static int take_duration(void *context, const char *time)
{
	return parse_duration(time, &settings_of(context)->duration_ns);
}

static int take_max_size(void *context, const char *size)
{
	uint64_t *bytes = &settings_of(context)->max_bytes;

	if (parse_size(size, bytes) < 0)
		return -1;
	if (*bytes < MIN_REPORT_BYTES)
		return fail("%s is too small for a report; give at least 1M", size);
	return 0;
}

static int take_buffer_size(void *context, const char *size)
{
	uint64_t *ring_bytes = &settings_of(context)->ring_bytes;
	uint64_t bytes;

	if (parse_size(size, &bytes) < 0)
		return -1;
	if (bytes < RING_MIN_BYTES || bytes > RING_MAX_BYTES)
		return fail("%s is out of range; give 64K to 1G", size);
	for (*ring_bytes = RING_MIN_BYTES; *ring_bytes < bytes;)
		*ring_bytes *= 2;
	return 0;
}

static int take_either(const char *value, const char *off, const char *on, bool *setting)
{
	*setting = strcmp(value, on) == 0;
	if (*setting || strcmp(value, off) == 0)
		return 0;
	return fail("unknown value '%s'; choose %s or %s", value, off, on);
}

static int take_on_full(void *context, const char *value)
{
	return take_either(value, "wait", "drop", &settings_of(context)->drop_when_full);
}

static int take_wait(void *context, const char *value)
{
	return take_either(value, "primary", "all", &settings_of(context)->wait_for_all);
}

static int take_kill(void *context, const char *value)
{
	char *end;
	long number = strtol(value, &end, 10);

	if (strcasecmp(value, "sigterm") == 0)
		number = SIGTERM;
	else if (strcasecmp(value, "sigkill") == 0)
		number = SIGKILL;
	else if (strcasecmp(value, "none") != 0 && (*end || number <= 0 || number >= NSIG))
		return fail("unknown signal '%s'; give none, sigterm, sigkill or a number", value);
	settings_of(context)->kill_signal = (int32_t)number;
	return 0;
}

static int take_no_merge(void *context, const char *value)
{
	settings_of(context)->leave_logs = switch_is_on(value);
	return 0;
}

static int take_clock_probes(void *context, const char *value)
{
	settings_of(context)->no_clock_probes = !switch_is_on(value);
	return 0;
}

static int take_dry_run(void *context, const char *value)
{
	((struct profile *)context)->dry_run = switch_is_on(value);
	return 0;
}

static int take_stats(void *context, const char *value)
{
	((struct profile *)context)->prints_stats = switch_is_on(value);
	return 0;
}

static int take_source_option(void *context, enum source_option option, const char *value)
{
	uint32_t *options = &settings_of(context)->source_options;

	*options = switch_is_on(value) ? *options | option : *options & ~(uint32_t)option;
	return 0;
}

static int take_mpi_keep_polls(void *context, const char *value)
{
	return take_source_option(context, OPTION_MPI_KEEP_POLLS, value);
}

static int take_mpi_call_sites(void *context, const char *value)
{
	return take_source_option(context, OPTION_MPI_CALL_SITES, value);
}

static int take_call_paths(void *context, const char *value)
{
	static const char *const words[] = {
		[CALL_PATHS_AUTO] = "auto", [CALL_PATHS_ALL] = "all", [CALL_PATHS_NONE] = "none"};

	for (size_t index = 0; index < COUNT_OF(words); index++) {
		if (strcmp(value, words[index]) == 0) {
			settings_of(context)->call_paths = (enum call_paths)index;
			return 0;
		}
	}
	return fail("`%s` is not auto, all or none", value);
}

static int take_cuda_kernels_only(void *context, const char *value)
{
	return take_source_option(context, OPTION_CUDA_KERNELS_ONLY, value);
}

static int take_cuda_all_calls(void *context, const char *value)
{
	return take_source_option(context, OPTION_CUDA_ALL_CALLS, value);
}

static int take_cuda_find_culprit(void *context, const char *value)
{
	return take_source_option(context, OPTION_CUDA_FIND_CULPRIT, value);
}

static int take_nothing(void *context, const char *value)
{
	(void)context;
	(void)value;
	return 0;
}

/* In a pass of its own, before the other options. */
static int take_command_file(void *context, const char *path)
{
	text_list *words = &((struct profile *)context)->file_words;

	if (!words->count)
		text_list_add(words, copy_text("profile"));
	return read_command_file(path, words) < 0 ? fail("%s: %s", path, failure_message()) : 0;
}

static const struct option_row options[] = {
	{"trace", 't', "LIST", take_sources,
	 DEFAULT_SOURCE_NAMES " (default), " OTHER_SOURCE_NAMES ",none"},
	{"output", 'o', "NAME", take_output, "default report%n; also %q{VAR} %h %p %%"},
	{"force-overwrite", 'f', NULL, take_overwrite, "replace an earlier run of that name"},
	{"select", 0, "GLOB[:LIST]", take_selection,
	 "trace only programs of this name; repeatable"},
	{"ranks", 0, "LIST", take_ranks, "trace only these ranks, such as 0,8-15"},
	{"dry-run", 0, NULL, take_dry_run, "print what would be traced on which rank"},
	{"env-var", 'e', "A=B,...", take_environment, "set variables for the command"},
	{"command-file", 0, "FILE", take_nothing, "read options from it; those given here win"},
	{"stats", 0, NULL, take_stats, "print a summary at the end"},
	{"delay", 'y', "TIME", take_delay, "start to record after this time"},
	{"duration", 'd', "TIME", take_duration, "record for this long"},
	{"kill", 0, "SIGNAL", take_kill, "then send sigterm, sigkill or a number"},
	{"start-later", 'Y', NULL, take_start_later, "record no events until `trace start`"},
	{"keep-last", 0, "TIME", take_keep_last, "keep only the end, such as 90s or 5m"},
	{"save-on-stall", 0, "TIME", take_save_on_stall,
	 "also keep the window around a longer call or gap"},
	{"summary", 0, NULL, take_summary, "keep totals of the whole run, and no events"},
	{"max-size", 0, "SIZE", take_max_size, "stop when a rank's report reaches, say, 200M"},
	{"no-merge", 0, NULL, take_no_merge, "leave the logs, to free the allocation at once"},
	{"wait", 0, "primary|all", take_wait, "all: wait for orphaned processes too"},
	{"buffer-size", 0, "SIZE", take_buffer_size,
	 "up to which a thread's ring grows (default 1M)"},
	{"on-full", 0, "wait|drop", take_on_full, "what a thread does when its ring is full"},
	{"clock-probes", 0, NULL, take_clock_probes, "false: align hosts without the network"},
	{"mpi-keep-polls", 0, NULL, take_mpi_keep_polls, "keep each failed MPI_Test or MPI_Iprobe"},
	{"mpi-call-sites", 0, NULL, take_mpi_call_sites,
	 "record each call's function, file and line"},
	{"call-paths", 0, "auto|all|none", take_call_paths,
	 "which MPI, CUDA and NCCL calls get their stack"},
	{"capture-range", 'c', "cudaProfilerApi|nvtx", take_capture_range,
	 "record only inside the program's range"},
	{"capture-range-end", 0, "ACTION", take_capture_range_end,
	 "none, stop, stop-shutdown, repeat[:N], repeat-shutdown:N"},
	{"nvtx-capture", 'p', "RANGE[@DOMAIN]", take_nvtx_capture, "the range for -c nvtx"},
	{"nvtx-domain-include", 0, "LIST", take_domain_include,
	 "keep only these domains; `default` is the unnamed one"},
	{"nvtx-domain-exclude", 0, "LIST", take_domain_exclude, "keep all domains but these"},
	{"pytorch", 0, "MODE,...", take_pytorch,
	 "functions-trace, autograd-nvtx, autograd-shapes-nvtx"},
	{"kernel", 0, "REGEX", take_kernel, "keep only kernels whose name matches"},
	{"kernel-skip", 0, "N", take_kernel_skip, "leave out the first N of those"},
	{"kernel-count", 0, "N", take_kernel_count, "and keep the next N"},
	{"cuda-kernels-only", 0, NULL, take_cuda_kernels_only,
	 "record only kernels and their launches"},
	{"cuda-trace-all-apis", 0, NULL, take_cuda_all_calls,
	 "keep calls that only read state too"},
	{"cuda-graph-trace", 0, "node|graph", take_graph_trace,
	 "a graph's nodes (default), or the whole"},
	{"cuda-find-culprit", 0, NULL, take_cuda_find_culprit,
	 "wait for each kernel, to name the one that faults"},
	{"cupti", 0, "PATH", take_cupti, "the CUPTI library to use, or its folder"},
	{"gpu-metrics-devices", 0, "LIST", take_counted_gpus,
	 "read counters of all, cuda-visible or GPUs such as 0,2"},
	{"gpu-metrics-frequency", 0, "HZ", take_counter_frequency,
	 "how often (default 5; at most 8)"},
	{"sample", 's', "cpu|system-wide|none", take_sample,
	 "more samples, or none; system-wide adds the node"},
	{"sampling-frequency", 0, "HZ", take_sampling_frequency,
	 "per second of CPU time (default 99; with -s 1000)"},
	{"sample-stack-size", 0, "SIZE", take_sample_stack_size,
	 "how much stack a sample unwinds (default 32K)"},
	{"cpuctxsw", 0, "process-tree|none", take_context_switches,
	 "record context switches (default: with --sample)"},
	{"osrt-threshold", 0, "NS", take_osrt_threshold, "only count shorter calls (default 1000)"},
	{"osrt-backtrace-threshold", 0, "NS|none", take_osrt_backtrace_threshold,
	 "longer calls get a backtrace (default 80000)"},
};

static int add_rule(struct settings *settings, uint32_t sources, const char *glob)
{
	size_t used = strlen(settings->choice);
	size_t room = sizeof(settings->choice) - used;

	if ((size_t)snprintf(settings->choice + used, room, "%s%u:%s", used ? "/" : "", sources,
			     glob) >= room)
		return fail("--select: the patterns are longer than %d characters in all; use * to "
			    "shorten them",
			    CHOICE_MAX_BYTES);
	return 0;
}

static int add_selection(struct profile *profile, const char *selection)
{
	struct settings *settings = settings_of(profile);
	AUTO_FREE char *glob = copy_text(selection);
	char *list = strrchr(glob, ':');
	uint32_t sources = profile->sources;

	/* The colon of a class such as [[:digit:]] begins no list. */
	if (list && !strchr(list, ']')) {
		*list = '\0';
		if (sources_parse(list + 1, &sources) < 0)
			return fail("--select %s: %s", selection, failure_message());
		settings->named_sources |= sources;
	}
	if (!*glob || strchr(glob, '/') || strlen(glob) > NAME_MAX)
		return fail("--select '%s' can match no base name; give the program's name without "
			    "its folder",
			    glob);
	return add_rule(settings, sources, glob);
}

static int make_choice(struct profile *profile)
{
	struct settings *settings = settings_of(profile);

	if (profile->has_sources)
		settings->named_sources = profile->sources;
	else
		profile->sources = choice_all_sources(settings->choice);
	if (settings->source_options & (OPTION_PYTORCH_FUNCTIONS | OPTION_PYTORCH_OPERATORS)) {
		profile->sources |= SOURCE_BIT(SOURCE_PYTORCH);
		settings->named_sources |= SOURCE_BIT(SOURCE_PYTORCH);
	}
	settings->choice[0] = '\0';
	vector_for_each(selection, &profile->selections)
		if (add_selection(profile, *selection) < 0)
			return -1;
	return profile->selections.count ? 0 : add_rule(settings, profile->sources, "");
}

static int read_command_files(struct profile *profile, struct command_syntax syntax, int argc,
			      char *argv[])
{
	AUTO_FREE struct option_row *only_files =
		allocate((size_t)syntax.option_count, sizeof(*only_files));
	struct command_syntax first_pass = syntax;
	text_list *words = &profile->file_words;

	for (int index = 0; index < syntax.option_count; index++) {
		only_files[index] = syntax.options[index];
		only_files[index].take = strcmp(only_files[index].name, "command-file") == 0
						 ? take_command_file
						 : take_nothing;
	}
	first_pass.options = only_files;
	if (arguments_read(&first_pass, argc, argv, profile) < 0)
		return -1;
	if (!words->count)
		return 0;

	int first = arguments_read(&syntax, (int)words->count, words->items, profile);

	if (first >= 0 && first < (int)words->count)
		first = fail("'%s' is no option; give the command on the command line",
			     words->items[first]);
	return first < 0 ? fail("--command-file: %s", failure_message()) : 0;
}

/* Returns the index of the command. */
static int read_all(struct profile *profile, struct command_syntax syntax, int argc, char *argv[])
{
	option_list all = {0};

	for (size_t index = 0; index < COUNT_OF(options); index++)
		*vector_push(&all) = options[index];
	add_nsys_options(&all);
	syntax.options = all.items;
	syntax.option_count = (int)all.count;

	int result = read_command_files(profile, syntax, argc, argv);

	profile->sources_are_from_file = profile->has_sources;
	if (result == 0)
		result = arguments_read(&syntax, argc, argv, profile);
	free(all.items);
	return result;
}

int profile_read_options(struct profile *profile, int argc, char *argv[])
{
	static const struct command_syntax syntax = {
		.usage = "trace [profile] [OPTIONS] [--] COMMAND...\n\n"
			 "COMMAND is a program, a script, or the line of a launcher such as srun.",
		.examples = "  trace -t cuda,mpi,nvtx -o run srun -n 40 ./model\n"
			    "  trace --select prog3:mpi --keep-last 5m ./driver",
		.stops_at_operand = true,
	};
	int first = read_all(profile, syntax, argc, argv);

	if (first < 0 || make_choice(profile) < 0 || check_gpu_options(profile) < 0)
		return -1;
	if (settings_of(profile)->stall_ns && !settings_of(profile)->keep_last_ns)
		return fail(
			"--save-on-stall saves the window of --keep-last; add one such as --keep-last 10s");
	profile->request.command = argv + first;
	return first < argc ? 0 : fail("there is no command to trace; see `trace --help`");
}
