#include "report/merge/merge.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/map.h"
#include "base/progress.h"
#include "base/scratch.h"
#include "common/choice.h"
#include "report/merge/absences.h"
#include "report/merge/assembly.h"
#include "report/merge/logs.h"
#include "report/merge/messages.h"
#include "report/store/run_folder.h"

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

static bool is_merge_of(sqlite3 *db, const char *wanted_id)
{
	AUTO_FREE char *run_id = report_run_id(db);
	int64_t is_merged = 0;

	database_integer(
		db, &is_merged,
		"SELECT EXISTS (SELECT 1 FROM _inputs) OR NOT EXISTS (SELECT 1 FROM _tasks)");
	return is_merged && run_id && wanted_id && strcmp(run_id, wanted_id) == 0;
}

static bool has_local_file(const struct merge_inputs *inputs)
{
	vector_for_each(input, &inputs->files)
		if (!input->problem && has_prefix(base_name(input->path), LOCAL_STEM "."))
			return true;
	return false;
}

/* An earlier merge may be the only copy of a rank whose file has since been harmed. */
static int check_ranks_are_kept(struct merge_inputs *inputs, const struct merge_request *request)
{
	if (request->overwrite || !path_exists(request->output))
		return 0;

	AUTO_CLOSE sqlite3 *db = report_open(request->output);
	AUTO_FREE char *folders_id =
		request->folder ? run_folder_id(AT_FDCWD, request->folder) : NULL;

	if (!db || !is_merge_of(db, inputs->run_id ?: folders_id))
		return 0;

	/* The outermost command comes last, so its step moves up with each launch while it runs. */
	AUTO_FINALIZE sqlite3_stmt *task = database_prepare(
		db,
		"SELECT step, rank, complete FROM _tasks WHERE complete OR NOT (%d AND "
		"step = (SELECT max(step) FROM _tasks) AND "
		"EXISTS (SELECT 1 FROM _inputs WHERE file GLOB '" LOCAL_STEM ".*')) ORDER BY 1, 2",
		has_local_file(inputs));
	int found;

	while ((found = database_step(task)) > 0) {
		long long step = sqlite3_column_int64(task, 0);
		long long rank = sqlite3_column_int64(task, 1);

		if (inputs_have_task(inputs, step, rank, sqlite3_column_int(task, 2)))
			continue;
		return fail(
			"%s is not replaced: it has rank %lld of step %lld, whose file is missing or "
			"damaged; give `trace merge` another name with -o, or -f to lose that rank",
			request->output, rank, step);
	}
	return found < 0 ? fail("%s is not replaced: it is damaged; `trace merge -f` replaces it",
				request->output)
			 : 0;
}

static int check_output(const struct merge_inputs *inputs, const struct merge_request *request)
{
	if (!path_exists(request->output))
		return 0;
	vector_for_each(input, &inputs->files)
		if (is_same_file(input->path, request->output))
			return fail("%s is one of the files to merge; give -o another name",
				    request->output);
	if (request->overwrite || request->owns_output)
		return 0;

	AUTO_CLOSE sqlite3 *db = report_open(request->output);

	if (db && is_merge_of(db, inputs->run_id))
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

static int lead(struct merge_inputs *inputs, const struct merge_request *request,
		struct work_pool *pool)
{
	int result = logs_convert(inputs, pool) ?: BAD_INPUT;

	for (struct round round = {.attempt = 1}; result == BAD_INPUT; round.attempt++) {
		result = inputs_survey(inputs, merge_work_file(pool, &round, WORK_MANIFEST, 0));
		if (result == 0 && check_ranks_are_kept(inputs, request) < 0)
			return MERGE_WOULD_LOSE;
		if (result == INPUTS_REFUSED ||
		    (result == 0 &&
		     (find_run(inputs, request) ?: check_output(inputs, request)) < 0))
			return -1;
		result = result ?: assemble(inputs, request, pool, round.attempt);
	}
	if (result < 0)
		return fail("cannot write %s: %s; use `trace merge` with -o in another folder",
			    request->output, failure_message());
	work_pool_say_shares(pool, "merged");
	return 0;
}

int merge_files(const struct merge_request *request)
{
	AUTO_FREE char *output_folder = folder_of(request->output);
	struct merge_inputs inputs = {0};
	struct work_pool *pool;

	/* Large sorts go to the output's disk, not to /tmp. */
	sqlite3_temp_directory = output_folder;

	int result =
		work_pool_join(&pool, request->output, request->members, merge_item_make, NULL);

	if (result > 0) {
		scratch_sweep(output_folder, false);
		inputs_list(&inputs, request->files);
		result = lead(&inputs, request, pool);
		progress_end();
		inputs_free(&inputs);
		work_pool_close(pool);
	} else if (result == 0) {
		result = MERGE_HELPED;
	} else if (result == WORK_POOL_NO_FOLDER) {
		result = fail("%s; use `trace merge` with -o in another folder", failure_message());
	}
	sqlite3_temp_directory = NULL;
	return result;
}

int merge_folder(const char *folder, const char *output, bool owns_output)
{
	text_list files = run_folder_files(folder);
	int result = merge_files(&(struct merge_request){.files = &files,
							 .folder = folder,
							 .output = output,
							 .owns_output = owns_output,
							 .shards = SHARDS_IF_LARGE});

	text_list_free(&files);
	return result;
}

bool merge_is_outdated(sqlite3 *merged, const char *folder)
{
	AUTO_FINALIZE sqlite3_stmt *input =
		database_prepare(merged, "SELECT file, bytes FROM _inputs");
	text_list files = run_folder_files(folder);
	struct map sizes = {0}; /* by stem, plus 1 */
	bool outdated = false;

	while (database_step(input) > 0) {
		const char *name = database_text(input, 0);

		*map_at(&sizes, name, strcspn(name, ".")) = sqlite3_column_int64(input, 1) + 1;
	}
	vector_for_each(path, &files) {
		const char *name = base_name(*path);
		int64_t size = *map_at(&sizes, name, strcspn(name, "."));
		struct stat status;

		outdated |= stat(*path, &status) != 0 || size != status.st_size + 1;
	}
	map_clear(&sizes);
	text_list_free(&files);
	return outdated;
}
