/* `trace merge`: makes one report of a run's folder, or of the files that are named. */
#include "tracer/merge/merge.h"

#include <string.h>

#include "tools/trace/arguments.h"
#include "tools/trace/commands.h"
#include "tracer/base/failure.h"
#include "tracer/base/files.h"
#include "tracer/base/map.h"
#include "tracer/merge/locate.h"
#include "tracer/report/run_folder.h"
#include "tracer/report/warnings.h"

struct merge_options {
	char *output;
	bool overwrite;
};

static int take_output(void *context, const char *name)
{
	struct merge_options *options = context;
	AUTO_FREE char *stem = without_suffix(name, REPORT_SUFFIX);

	if (!*stem || has_suffix(stem, "/"))
		return fail("'%s' names no file; give a NAME such as merged", name);
	free(options->output);
	options->output = format_text("%s" REPORT_SUFFIX, stem);
	return 0;
}

static int take_overwrite(void *context, const char *value)
{
	((struct merge_options *)context)->overwrite = switch_is_on(value);
	return 0;
}

static const struct option_row rows[] = {
	{"output", 'o', "NAME", take_output, "default: the run's name, or `merged` for several"},
	{"force-overwrite", 'f', NULL, take_overwrite, "replace a file that is not of this run"},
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

static int announce(const char *path)
{
	sqlite3 *db = report_open(path);

	if (!db)
		return -1;
	report_say_warnings(db, true);
	sqlite3_close_v2(db);
	say("the report is %s", path);
	return 0;
}

static int merge_listed(char *const names[], const struct merge_options *options)
{
	text_list files = {0};
	struct merge_request request = {
		.files = &files,
		.output = options->output ?: "merged" REPORT_SUFFIX,
		.overwrite = options->overwrite,
	};
	int result = list_files(names, &files) < 0 ? -1 : merge_files(&request);

	text_list_free(&files);
	return result < 0 ? -1 : announce(request.output);
}

static int merge_named(char *const names[], const struct merge_options *options)
{
	struct report_place place;
	int result;

	if (names[1])
		return merge_listed(names, options);
	if (report_locate(names[0], &place) < 0)
		return -1;

	const char *output = options->output ?: place.file;

	if (place.folder)
		result = merge_folder(place.folder, output, options->overwrite) ?: announce(output);
	else if (!options->output && has_suffix(place.file, REPORT_SUFFIX))
		result = announce(place.file);
	else
		result = merge_listed(names, options);
	report_place_free(&place);
	return result;
}

int merge_main(int argc, char *argv[])
{
	static const struct command_syntax syntax = {
		.usage = "trace merge NAME | FILE... [-o NAME]",
		.examples = "  trace merge report1\n  trace merge r_1 r_10 -o both",
		.options = rows,
		.option_count = COUNT_OF(rows),
	};
	struct merge_options options = {0};
	int result = arguments_read(&syntax, argc, argv, &options);

	if (result == argc)
		result = fail("there is nothing to merge; give the NAME of a run, or its files");
	if (result > 0)
		result = merge_named(argv + result, &options);
	free(options.output);
	return result < 0 ? command_failed() : 0;
}
