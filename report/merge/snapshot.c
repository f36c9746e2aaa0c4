#include "report/merge/snapshot.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/scratch.h"
#include "base/user_cache.h"
#include "common/choice.h"
#include "common/ticks.h"
#include "report/log/chunk.h"
#include "report/log/cut.h"
#include "report/merge/locate.h"
#include "report/merge/merge.h"
#include "report/merge/recent.h"
#include "report/store/run_folder.h"

enum {
	/* The recent past tells which requests a pending MPI_Wait is for. */
	RECENT_EVENTS = 200 * 1000,
	MIN_RECENT_EVENTS_A_TASK = 400,
};

/* For the recorders to write what they had at a snapshot's instant, and for us to see it. */
#define MARK_WAIT_NS (5 * NS_PER_S)
#define MARK_PAUSE_US (50 * 1000)

/* Merge counts a run's steps beside its logs. */
static int link_run_state(const char *run_folder, const char *folder)
{
	AUTO_FREE char *whole_path = absolute_path(run_folder);
	AUTO_FREE char *state = format_text("%s" RUN_STATE, whole_path);
	AUTO_FREE char *state_alias = format_text("%s" RUN_STATE, folder);

	return symlink(state, state_alias) == 0 ? 0 : fail("cannot write in %s: %m", folder);
}

static sqlite3 *merge_recent(const text_list *files, const char *run_folder, const char *folder)
{
	AUTO_FREE char *output = format_text("%s/snapshot" REPORT_SUFFIX, folder);
	AUTO_FREE char *cache_folder = user_cache_folder();
	struct recent_request recent = {.events = RECENT_EVENTS / files->count +
						  MIN_RECENT_EVENTS_A_TASK,
					.work_folder = folder,
					.cache_folder = cache_folder};
	text_list inputs = {0};

	if (link_run_state(run_folder, folder) < 0)
		return NULL;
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

int snapshot_begin(struct whole_snapshot *snapshot, const char *run_folder, const char *output)
{
	*snapshot = (struct whole_snapshot){run_folder, output, scratch_name(output), {0}};
	if (mkdir(snapshot->work_folder, 0700) != 0)
		return fail("cannot write %s: %m; give -o another folder", output);
	return link_run_state(run_folder, snapshot->work_folder);
}

/* A log that is gone has become a report. */
static enum cut_result cut_log(const char *path, const char *copy_path, uint64_t order)
{
	int log = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (log < 0)
		return CUT_TASK_IS_OVER;

	int copy = open(copy_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	enum cut_result result = copy < 0 ? CUT_FAILED : log_cut(log, copy, order);

	if (copy >= 0 && close(copy) != 0)
		result = CUT_FAILED;
	if (result == CUT_FAILED)
		fail("cannot copy %s: %m", path);
	close(log);
	return result;
}

/* A log that cannot be cut is merged as it is, and the report says that it was cut short. */
int snapshot_copy(struct whole_snapshot *snapshot, uint64_t order, void (*on_progress)(void *),
		  void *context)
{
	int64_t until_ns = host_ns() + MARK_WAIT_NS;

	snapshot->inputs = run_folder_files(snapshot->run_folder);
	vector_for_each(path, &snapshot->inputs) {
		if (!has_suffix(*path, LOG_SUFFIX))
			continue;

		AUTO_FREE char *copy =
			format_text("%s/%s", snapshot->work_folder, base_name(*path));
		enum cut_result result;

		for (;; usleep(MARK_PAUSE_US)) {
			on_progress(context);
			result = cut_log(*path, copy, order);
			if (result != CUT_TOO_SOON || host_ns() > until_ns)
				break;
		}
		if (result == CUT_FAILED)
			return -1;
		if (result == CUT_DONE) {
			free(*path);
			*path = copy_text(copy);
		}
	}
	return 0;
}

int snapshot_merge(const struct whole_snapshot *snapshot)
{
	return merge_files(&(struct merge_request){.files = &snapshot->inputs,
						   .folder = snapshot->run_folder,
						   .output = snapshot->output,
						   .overwrite = true,
						   .shards = SHARDS_IF_LARGE});
}

void snapshot_end(struct whole_snapshot *snapshot)
{
	if (snapshot->work_folder)
		remove_tree(snapshot->work_folder);
	free(snapshot->work_folder);
	text_list_free(&snapshot->inputs);
}
