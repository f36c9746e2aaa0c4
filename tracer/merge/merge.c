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
#include "tracer/merge/copy.h"
#include "tracer/merge/inputs.h"
#include "tracer/merge/messages.h"
#include "tracer/report/run_folder.h"

enum {
	/* How often the clocks may be moved by the messages, each time at the cost of a merge. */
	MAX_TIGHTENINGS = 2,
};

int merge_conclude(sqlite3 *db, const char *folder)
{
	return messages_match(db) < 0 ? -1 : diagnose_absences(db, folder);
}

static int list_inputs(sqlite3 *db, const struct merge_inputs *inputs)
{
	vector_for_each(input, &inputs->files) {
		if (database_run(db, "INSERT INTO _inputs VALUES (%Q, %lld)",
				 base_name(input->path), (long long)input->bytes) < 0 ||
		    (input->problem &&
		     diagnose_merge(db, DIAGNOSTIC(SEVERITY_ERROR, "damaged-file"),
				    "a file was left out: %s", input->problem) < 0))
			return -1;
	}
	return database_run(db, "INSERT INTO _run (run_id, version) VALUES (%Q, %Q)",
			    inputs->run_id, TRACE_VERSION);
}

/* Returns as copier_add() does, and marks a bad input as left out. */
static int copy_inputs(sqlite3 *db, struct merge_inputs *inputs, struct alignment *alignment)
{
	struct copier *copier = copier_new(db, alignment);
	int result = list_inputs(db, inputs);

	vector_for_each(input, &inputs->files) {
		if (result < 0 || input->problem)
			continue;
		result = copier_add(copier, input_report_path(input), input->clock_input);
		progress_advance(input->report_bytes);
		if (result == COPY_BAD_INPUT)
			input->problem =
				format_text("%s is damaged (%s)", input->path, failure_message());
	}
	copier_free(copier);
	return result;
}

static int write_merged(struct merge_inputs *inputs, const struct merge_request *request)
{
	struct alignment *alignment = inputs_align(inputs);
	struct report_draft draft = {0};
	int tightenings = 0;
	int64_t bytes = 0;
	int result;

	vector_for_each(input, &inputs->files)
		bytes += input->report_bytes;
	do {
		report_abandon(&draft);
		progress_step("merging", bytes);
		result = report_begin(&draft, request->output, bytes);
		if (result == 0)
			result = copy_inputs(draft.db, inputs, alignment);
		progress_step("matching messages", 0);
		if (result == 0)
			result = merge_conclude(draft.db, request->folder);
		if (result == 0 && tightenings++ < MAX_TIGHTENINGS)
			result = alignment_tighten(alignment, draft.db);
		if (result == COPY_BAD_INPUT) {
			alignment_free(alignment);
			alignment = inputs_align(inputs);
		}
	} while (result > 0 || result == COPY_BAD_INPUT);
	if (result == 0)
		result = alignment_store(alignment, draft.db);
	alignment_free(alignment);
	if (result == 0)
		return report_commit(&draft, request->output, false);
	report_abandon(&draft);
	return -1;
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
	if (is_merged && run_id && strcmp(run_id, inputs->run_id) == 0)
		return 0;
	return fail("%s exists, and is no readable merge of this run; give -o another name, or -f "
		    "to overwrite it",
		    request->output);
}

int merge_files(const struct merge_request *request)
{
	AUTO_FREE char *output_folder = folder_of(request->output);
	struct merge_inputs inputs = {0};

	/* Large sorts go to the output's disk, not to /tmp. */
	sqlite3_temp_directory = output_folder;
	scratch_sweep(output_folder, false);

	int result = inputs_prepare(&inputs, request);

	if (result == 0 && !inputs.run_id && inputs.files.count)
		result = fail("%s", inputs.files.items->problem);
	if (result == 0 && !inputs.run_id) {
		inputs.run_id = request->folder ? run_folder_id(AT_FDCWD, request->folder) : NULL;
		if (!inputs.run_id)
			result = fail("%s has no rank files; give the NAME of a run",
				      request->folder ? request->folder : "the list");
	}
	if (result == 0)
		result = check_output(&inputs, request);
	if (result == 0 && write_merged(&inputs, request) < 0)
		result = fail("cannot write %s: %s; use `trace merge` with -o in another folder",
			      request->output, failure_message());
	progress_end();
	inputs_free(&inputs);
	sqlite3_temp_directory = NULL;
	return result;
}

int merge_folder(const char *folder, const char *output, bool overwrite)
{
	text_list files = run_folder_files(folder);
	int result = merge_files(&(struct merge_request){&files, folder, output, overwrite});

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
