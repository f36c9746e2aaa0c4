/* `trace merge`: makes one report of a run's folder, or of the files that are named. As the
 * tasks of a launcher, several share the work. */
#include "report/merge/merge.h"

#include <string.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/map.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "report/merge/locate.h"
#include "report/nsys/import.h"
#include "report/store/run_folder.h"
#include "tracer/launchers/launcher.h"

struct merge_options {
	char *output;
	struct merge_request request;
};

static int take_output(void *context, const char *name)
{
	return parse_report_name(name, &((struct merge_options *)context)->output);
}

static int take_overwrite(void *context, const char *value)
{
	((struct merge_options *)context)->request.overwrite = switch_is_on(value);
	return 0;
}

static int take_shards(void *context, const char *value)
{
	((struct merge_options *)context)->request.shards =
		switch_is_on(value) ? SHARDS_ALWAYS : SHARDS_NEVER;
	return 0;
}

static int take_threads(void *context, const char *value)
{
	char *end;
	long threads = strtol(value, &end, 10);

	if (*end || threads < 1 || threads > MAX_WORK_ITEMS)
		return fail("'%s' is not a number from 1 to %d", value, MAX_WORK_ITEMS);
	((struct merge_options *)context)->request.members.threads = (int)threads;
	return 0;
}

static const struct option_row rows[] = {
	{"output", 'o', "NAME", take_output, "default: the run's name, or `merged` for several"},
	{"force-overwrite", 'f', NULL, take_overwrite,
	 "replace any file, also one with more ranks"},
	{"shards", 0, NULL, take_shards, "keep the events in NAME.shards; default: above 32 GiB"},
	{"threads", 0, "N", take_threads, "default: one for each core, up to 16"},
};

static void add_once(text_list *files, struct map *added, const char *path)
{
	if (!(*map_at(added, path, strlen(path)))++)
		text_list_add(files, copy_text(path));
}

/* A run stands for its ranks' files, so that `r_*` may name both its folder and its report. */
static int list_files(char *const names[], text_list *files)
{
	struct map added = {0};
	struct report_place place;

	for (; *names && report_locate(*names, &place) == 0; names++) {
		text_list of_run = place.folder ? run_folder_files(place.folder) : (text_list){0};

		vector_for_each(path, &of_run)
			add_once(files, &added, *path);
		if (!place.folder)
			add_once(files, &added, place.file);
		text_list_free(&of_run);
		report_place_free(&place);
	}
	map_clear(&added);
	return *names ? -1 : 0;
}

/* `folder` is the run's, if that is all that is named. */
static int merge_listed(char *const names[], const char *folder, const char *default_output,
			const struct merge_options *options)
{
	text_list files = {0};
	struct merge_request request = options->request;
	struct task_identity task;

	request.files = &files;
	request.folder = folder;
	request.output = options->output ?: default_output;
	if (launcher_identify_task(NULL, &task) && !task.launch_may_recur && task.task_count != 1) {
		request.members.launch = task.launch;
		request.members.tasks = task.task_count;
	}

	int result = list_files(names, &files);

	if (result == 0)
		result = import_is_needed(&request) ? import_and_merge(&request)
						    : merge_files(&request);

	text_list_free(&files);
	return result ?: announce_report(request.output);
}

static int merge_named(char *const names[], const struct merge_options *options)
{
	static const char several_output[] = "merged" REPORT_SUFFIX;
	struct report_place place;
	int result;

	if (names[1])
		return merge_listed(names, NULL, several_output, options);
	if (report_locate(names[0], &place) < 0)
		return -1;
	if (place.folder)
		result = merge_listed(names, place.folder, place.file, options);
	else if (!options->output && has_suffix(place.file, REPORT_SUFFIX) &&
		 !is_nsys_export(place.file))
		result = announce_report(place.file);
	else
		result = merge_listed(names, NULL, several_output, options);
	report_place_free(&place);
	return result;
}

int merge_main(int argc, char *argv[])
{
	static const struct command_syntax syntax = {
		.usage = "trace merge NAME | FILE... [-o NAME]",
		.examples = "  trace merge report1\n  trace merge r_1 r_10 -o both\n"
			    "  trace merge nsys-export-*.sqlite -o job\n"
			    "  srun -n 16 trace merge report1 --shards",
		.options = rows,
		.option_count = COUNT_OF(rows),
	};
	struct merge_options options = {.request.shards = SHARDS_IF_LARGE};
	int result = arguments_read(&syntax, argc, argv, &options);

	if (result == argc)
		result = fail("there is nothing to merge; give the NAME of a run, or its files");
	if (result > 0)
		result = merge_named(argv + result, &options);
	free(options.output);
	return result < 0 ? command_failed() : 0;
}
