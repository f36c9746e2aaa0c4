#include "report/nsys/import.h"

#include <string.h>
#include <sys/stat.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/scratch.h"
#include "base/sql_module.h"
#include "common/choice.h"
#include "report/store/file_check.h"
#include "report/store/sql_functions.h"

extern const struct sql_module import_steps[];

struct import {
	const struct merge_request *request;
	const char *folder; /* temporary */
	text_list rank_files;
	char *run_id;
	char *launch; /* how the first file's launcher named the job; "" if it did not */
};

static bool is_unexported(const char *path)
{
	return has_suffix(path, ".nsys-rep") || has_suffix(path, ".qdrep");
}

bool import_is_needed(const struct merge_request *request)
{
	if (request->folder)
		return false;
	vector_for_each(path, request->files)
		if (is_unexported(*path) || is_nsys_export(*path))
			return true;
	return false;
}

static int check_files(const struct merge_request *request)
{
	AUTO_FREE char *output = realpath(request->output, NULL);

	if (request->members.tasks)
		return fail(
			"nsys's exports are merged by one process; run this without a launcher");
	vector_for_each(path, request->files) {
		AUTO_FREE char *input = realpath(*path, NULL);

		if (is_unexported(*path))
			return fail(
				"%s is in nsys's own format; give what `nsys export --type sqlite` "
				"makes of it",
				*path);
		if (database_check_file(*path) < 0)
			return -1;
		if (!is_nsys_export(*path))
			return fail(
				"%s is no readable export of nsys, as the others are; leave it out",
				*path);
		if (input && output && strcmp(input, output) == 0)
			return fail("%s is one of the files to merge; give -o another name",
				    request->output);
	}
	return 0;
}

/* The first file names the run, and the others must be of its launch. */
static int join_run(struct import *import, sqlite3 *db, const char *path)
{
	AUTO_FINALIZE sqlite3_stmt *capture = database_prepare(
		db, "SELECT 'nsys-' || ifnull(start_utc_ns, 0), launch FROM capture");

	if (database_step(capture) <= 0)
		return -1;
	if (!import->run_id) {
		import->run_id = copy_text(database_text(capture, 0));
		import->launch = copy_text(database_text(capture, 1));
	}
	if (strcmp(import->launch, database_text(capture, 1)) != 0)
		return fail("%s and %s are from different runs; merge each run on its own",
			    import->request->files->items[0], path);
	return database_run(db, "UPDATE _run SET run_id = %Q", import->run_id);
}

static int run_steps(sqlite3 *db, const char *path, size_t place)
{
	functions_register(db);

	int result = database_run(db, "CREATE VIEW %s", report_view_sql("ENUM_CUDA_MEMCPY_OPER")) ?: source_attach(db, path)
			     ?: database_run(db,
					     "CREATE TEMP TABLE given AS SELECT valid(%Q) AS file, "
					     "%lld AS place, %Q AS version",
					     base_name(path), (long long)place, TRACE_VERSION);

	for (const struct sql_module *step = import_steps; result == 0 && step->name; step++)
		result = database_run(db, "%s", step->sql);
	if (result == 0)
		return 0;
	return fail("cannot import %s: %s; %s", path, failure_message(),
		    database_ran_out() ? "free some space, or give -o another folder"
				       : "export it again, or leave it out");
}

static int import_file(struct import *import, const char *path)
{
	size_t place = import->rank_files.count;
	/* Exports in different folders may have one name. */
	AUTO_FREE char *name = format_text("%zu-%s", place, base_name(path));
	const char *rank_file = scratch_within(import->folder, name);
	struct report_draft draft;
	struct stat status = {0};

	stat(path, &status);
	text_list_add(&import->rank_files, copy_text(rank_file));
	if (report_begin(&draft, import->request->output, status.st_size) < 0)
		return fail("cannot write beside %s: %s; give -o another folder",
			    import->request->output, failure_message());
	return report_finish(&draft, rank_file,
			     run_steps(draft.db, path, place) ?: join_run(import, draft.db, path));
}

/* Makes the latest failure name the exports, and not the files that stood for them. */
static int blame_exports(const struct import *import)
{
	for (size_t index = 0; index < import->rank_files.count; index++) {
		const char *stand_in = import->rank_files.items[index];
		const char *message = failure_message();
		const char *found = strstr(message, stand_in);

		if (found)
			fail("%.*s%s%s", (int)(found - message), message,
			     import->request->files->items[index], found + strlen(stand_in));
	}
	return -1;
}

int import_and_merge(const struct merge_request *request)
{
	if (check_files(request) < 0)
		return -1;

	AUTO_FREE char *output_folder = folder_of(request->output);
	struct import import = {.request = request, .folder = scratch_beside(request->output)};
	struct merge_request of_imported = *request;
	int result = 0;

	if (mkdir(import.folder, 0700) != 0)
		return fail("cannot write beside %s: %m; give -o another folder", request->output);
	/* Large sorts go to the output's disk, not to /tmp. */
	sqlite3_temp_directory = output_folder;
	progress_step("importing", (int64_t)request->files->count);
	for (size_t index = 0; result == 0 && index < request->files->count; index++) {
		result = import_file(&import, request->files->items[index]);
		progress_advance(1);
	}
	progress_end();
	sqlite3_temp_directory = NULL;
	of_imported.files = &import.rank_files;
	of_imported.folder = NULL;
	if (result == 0 && merge_files(&of_imported) < 0)
		result = blame_exports(&import);
	remove_tree(import.folder);
	text_list_free(&import.rank_files);
	free(import.run_id);
	free(import.launch);
	return result;
}
