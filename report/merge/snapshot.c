#include "report/merge/snapshot.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/scratch.h"
#include "base/user_cache.h"
#include "report/log/chunk.h"
#include "report/merge/locate.h"
#include "report/merge/merge.h"
#include "report/merge/recent.h"
#include "report/store/run_folder.h"

enum {
	/* The recent past tells which requests a pending MPI_Wait is for. */
	RECENT_EVENTS = 200 * 1000,
	MIN_RECENT_EVENTS_A_TASK = 400,
};

static sqlite3 *merge_recent(const text_list *files, const char *run_folder, const char *folder)
{
	AUTO_FREE char *output = format_text("%s/snapshot" REPORT_SUFFIX, folder);
	AUTO_FREE char *whole_path = absolute_path(run_folder);
	AUTO_FREE char *state = format_text("%s" RUN_STATE, whole_path);
	AUTO_FREE char *state_alias = format_text("%s" RUN_STATE, folder);
	AUTO_FREE char *cache_folder = user_cache_folder();
	struct recent_request recent = {.events = RECENT_EVENTS / files->count +
						  MIN_RECENT_EVENTS_A_TASK,
					.work_folder = folder,
					.cache_folder = cache_folder};
	text_list inputs = {0};

	/* Merge counts a run's steps beside its logs. */
	if (symlink(state, state_alias) != 0) {
		fail("cannot write in %s: %m", folder);
		return NULL;
	}
	vector_for_each(path, files)
		text_list_add(&inputs, has_suffix(*path, LOG_SUFFIX)
					       ? recent_log(*path, &recent)
					       : recent_report(*path, &recent));
	if (recent.has_grown_cache)
		user_cache_delete_unused(cache_folder, RECENT_SUFFIX);

	int result = merge_files(&(struct merge_request){
		.files = &inputs, .folder = run_folder, .output = output, .overwrite = true});

	text_list_free(&inputs);
	return result < 0 ? NULL : report_open(output);
}

/* Beside the run if we may write there, since a node's /tmp may be too small for many tasks. */
static char *make_work_folder(const char *run_folder)
{
	AUTO_FREE char *temporary = format_text("%s/trace", getenv("TMPDIR") ?: "/tmp");
	char *folder = scratch_name(run_folder);

	if (mkdir(folder, 0700) == 0)
		return folder;
	free(folder);
	folder = scratch_name(temporary);
	if (mkdir(folder, 0700) == 0)
		return folder;
	fail("cannot write %s: %m; set TMPDIR to a folder that you may write in", folder);
	free(folder);
	return NULL;
}

static sqlite3 *open_running(const text_list *files, const char *run_folder)
{
	AUTO_FREE char *folder = make_work_folder(run_folder);
	sqlite3 *db = folder ? merge_recent(files, run_folder, folder) : NULL;

	if (folder)
		remove_tree(folder);
	return db;
}

sqlite3 *snapshot_open(const char *name)
{
	struct report_place place;
	sqlite3 *db = NULL;

	if (report_locate(name, &place) < 0)
		return NULL;

	text_list files = place.folder ? run_folder_files(place.folder) : (text_list){0};

	if (files.count && run_files_have_log(&files))
		db = open_running(&files, place.folder);
	else if (files.count || path_exists(place.file) ||
		 !has_suffix(place.folder ?: "", RANKS_SUFFIX))
		db = report_open_named(name);
	else
		fail("no traced program of %s has started yet; try again in a moment", name);
	text_list_free(&files);
	report_place_free(&place);
	return db;
}
