#include "tracer/merge/merge.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/choice.h"
#include "tracer/base/failure.h"
#include "tracer/base/files.h"
#include "tracer/base/map.h"
#include "tracer/base/progress.h"
#include "tracer/base/scratch.h"
#include "tracer/merge/absences.h"
#include "tracer/merge/assembly.h"
#include "tracer/merge/logs.h"
#include "tracer/merge/messages.h"
#include "tracer/report/run_folder.h"

int merge_conclude(sqlite3 *db, const char *folder)
{
	return messages_match(db) < 0 ? -1 : diagnose_absences(db, folder);
}

static bool is_same_file(const char *left, const char *right)
{
	struct stat a;
	struct stat b;

	return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static int check_output(const struct merge_inputs *inputs, const struct merge_request *request)
{
	if (!path_exists(request->output))
		return 0;
	vector_for_each(input, &inputs->files)
		if (is_same_file(input->path, request->output))
			return fail("%s is one of the files to merge; give -o another name",
				    request->output);
	if (request->overwrite)
		return 0;

	sqlite3 *db = report_open(request->output);
	AUTO_FREE char *run_id = db ? report_run_id(db) : NULL;
	int64_t is_merged = 0;

	if (db)
		database_integer(
			db, &is_merged,
			"SELECT EXISTS (SELECT 1 FROM _inputs) OR NOT EXISTS (SELECT 1 FROM _tasks)");
	sqlite3_close_v2(db);
	if (is_merged && run_id && inputs->run_id && strcmp(run_id, inputs->run_id) == 0)
		return 0;
	return fail("%s exists, and is no readable merge of this run; give -o another name, or -f "
		    "to overwrite it",
		    request->output);
}

static int find_run(struct merge_inputs *inputs, const struct merge_request *request)
{
	if (inputs->run_id)
		return 0;
	if (inputs->files.count)
		return fail("%s", inputs->files.items->problem);
	inputs->run_id = request->folder ? run_folder_id(AT_FDCWD, request->folder) : NULL;
	return inputs->run_id ? 0
			      : fail("%s has no rank files; give the NAME of a run",
				     request->folder ? request->folder : "the list");
}

static int lead(struct merge_inputs *inputs, const struct merge_request *request, struct crew *crew)
{
	int result = logs_convert(inputs, crew) ?: BAD_INPUT;

	for (struct round round = {.attempt = 1}; result == BAD_INPUT; round.attempt++) {
		result = inputs_survey(inputs, crew_file(crew, &round, WORK_ROSTER, 0));
		if (result == INPUTS_REFUSED ||
		    (result == 0 &&
		     (find_run(inputs, request) ?: check_output(inputs, request)) < 0))
			return -1;
		result = result ?: assemble(inputs, request, crew, round.attempt);
	}
	if (result < 0)
		return fail("cannot write %s: %s; use `trace merge` with -o in another folder",
			    request->output, failure_message());
	crew_tell(crew, "merged");
	return 0;
}

int merge_files(const struct merge_request *request)
{
	AUTO_FREE char *output_folder = folder_of(request->output);
	struct merge_inputs inputs = {0};
	struct crew *crew;

	/* Large sorts go to the output's disk, not to /tmp. */
	sqlite3_temp_directory = output_folder;

	int result = crew_gather(&crew, request->output, request->crew);

	if (result > 0) {
		scratch_sweep(output_folder, false);
		inputs_list(&inputs, request->files);
		result = lead(&inputs, request, crew);
		progress_end();
		inputs_free(&inputs);
		crew_dismiss(crew);
	} else if (result == 0) {
		result = MERGE_HELPED;
	}
	sqlite3_temp_directory = NULL;
	return result;
}

int merge_folder(const char *folder, const char *output, bool overwrite)
{
	text_list files = run_folder_files(folder);
	int result = merge_files(&(struct merge_request){.files = &files,
							 .folder = folder,
							 .output = output,
							 .overwrite = overwrite,
							 .shards = SHARDS_IF_LARGE});

	text_list_free(&files);
	return result;
}

bool merge_is_outdated(sqlite3 *merged, const char *folder, bool *lacks_inputs)
{
	AUTO_FINALIZE sqlite3_stmt *input =
		database_prepare(merged, "SELECT file, bytes FROM _inputs");
	text_list files = run_folder_files(folder);
	struct map sizes = {0}; /* by stem, plus 1 */
	size_t known = 0;
	bool outdated = false;

	while (database_step(input) > 0) {
		const char *name = database_text(input, 0);

		*map_at(&sizes, name, strcspn(name, ".")) = sqlite3_column_int64(input, 1) + 1;
	}

	size_t inputs = sizes.count;

	vector_for_each(path, &files) {
		const char *name = base_name(*path);
		int64_t size = *map_at(&sizes, name, strcspn(name, "."));
		struct stat status;

		known += size > 0;
		outdated |= stat(*path, &status) != 0 || size != status.st_size + 1;
	}
	*lacks_inputs = known < inputs;
	map_clear(&sizes);
	text_list_free(&files);
	return outdated;
}
