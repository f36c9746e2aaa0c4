#include "report/merge/snapshot.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/scratch.h"
#include "common/choice.h"
#include "report/log/reader.h"
#include "report/log/trim.h"
#include "report/merge/locate.h"
#include "report/merge/merge.h"
#include "report/store/run_folder.h"

enum {
	/* The recent past tells which requests a pending MPI_Wait is for. */
	RECENT_EVENTS = 200 * 1000,
	MIN_RECENT_EVENTS_A_TASK = 1000,
};

/* The time before which each thread has its share of recent events. 0 keeps everything. */
static uint64_t cut_for(int log, uint64_t events)
{
	struct log_reader *reader = log_reader_new(log, -1);
	uint64_t share = events / (reader->streams.count + 1);
	uint64_t cut_ticks = UINT64_MAX;
	struct chunk_header chunk;

	vector_for_each(stream, &reader->streams) {
		for (size_t index = stream->chunks.count; index-- > 0;) {
			if (!log_read_header(reader, stream->chunks.items[index], &chunk) ||
			    stream->last_serial - chunk.serial < share)
				continue;
			cut_ticks = chunk.ticks < cut_ticks ? chunk.ticks : cut_ticks;
			break;
		}
	}
	log_reader_free(reader);
	return cut_ticks == UINT64_MAX ? 0 : cut_ticks;
}

/* Returns the path of the copy. A log that cannot be copied is left for merge to read or name. */
static char *recent_part(const char *path, const char *folder, uint64_t events)
{
	AUTO_FREE char *copy_path = format_text("%s/%s", folder, base_name(path));
	int log = open(path, O_RDONLY | O_CLOEXEC);
	int copy = open(copy_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	bool is_copied = log >= 0 && copy >= 0 && log_trim(log, -1, copy, cut_for(log, events)) > 0;

	if (log >= 0)
		close(log);
	if (copy >= 0)
		close(copy);
	return copy_text(is_copied ? copy_path : path);
}

static sqlite3 *merge_recent(const text_list *files, const char *run_folder, const char *folder)
{
	AUTO_FREE char *output = format_text("%s/snapshot" REPORT_SUFFIX, folder);
	AUTO_FREE char *whole_path = absolute_path(run_folder);
	AUTO_FREE char *state = format_text("%s" RUN_STATE, whole_path);
	AUTO_FREE char *state_alias = format_text("%s" RUN_STATE, folder);
	uint64_t events = RECENT_EVENTS / files->count + MIN_RECENT_EVENTS_A_TASK;
	text_list inputs = {0};

	/* Merge counts a run's steps beside its logs. */
	if (symlink(state, state_alias) != 0) {
		fail("cannot write in %s: %m", folder);
		return NULL;
	}
	vector_for_each(path, files)
		text_list_add(&inputs, has_suffix(*path, LOG_SUFFIX)
					       ? recent_part(*path, folder, events)
					       : copy_text(*path));

	int result = merge_files(&(struct merge_request){
		.files = &inputs, .folder = run_folder, .output = output, .overwrite = true});

	text_list_free(&inputs);
	return result < 0 ? NULL : report_open(output);
}

/* Beside the run if we may write there, since finished ranks' files can be large. */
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
