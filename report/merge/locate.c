#include "report/merge/locate.h"

#include <assert.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/scratch.h"
#include "report/log/reader.h"
#include "report/merge/merge.h"
#include "report/store/run_folder.h"
#include "report/store/warnings.h"

int report_locate(const char *name, struct report_place *place)
{
	AUTO_FREE char *path = without_suffix(name, "/");
	AUTO_FREE char *stem =
		without_suffix(path, has_suffix(path, RANKS_SUFFIX) ? RANKS_SUFFIX : REPORT_SUFFIX);

	place->file = format_text("%s" REPORT_SUFFIX, stem);
	place->folder = format_text("%s" RANKS_SUFFIX, stem);
	if (is_folder(place->folder))
		return 0;
	free(place->folder);
	place->folder = NULL;
	/* A run is often named after its program, which must not be taken for the report. */
	if (path_exists(place->file))
		return 0;
	if (is_folder(path)) {
		place->folder = copy_text(path);
		return 0;
	}
	free(place->file);
	place->file = path_exists(path) ? copy_text(path) : NULL;
	if (place->file)
		return 0;
	return fail("there is no report %s" REPORT_SUFFIX " or run %s" RANKS_SUFFIX
		    "; check the name and the folder",
		    stem, stem);
}

void report_place_free(struct report_place *place)
{
	free(place->file);
	free(place->folder);
}

static sqlite3 *open_and_warn(const char *path)
{
	sqlite3 *db = report_open(path);

	if (db)
		report_say_warnings(db, false);
	return db;
}

static bool path_is_log(const char *path)
{
	int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool is_log = file >= 0 && file_is_log(file);

	if (file >= 0)
		close(file);
	return is_log;
}

bool report_exists(const char *name)
{
	struct report_place place;

	if (report_locate(name, &place) < 0)
		return false;

	AUTO_FREE char *run_id = place.folder ? run_folder_id(AT_FDCWD, place.folder) : NULL;
	AUTO_CLOSE sqlite3 *db = run_id ? NULL : report_open_lightly(place.file);
	bool exists = run_id || db || (place.file && path_is_log(place.file));

	report_place_free(&place);
	return exists;
}

static sqlite3 *open_file(const char *path)
{
	if (!path_is_log(path))
		return report_open(path);

	const char *scratch = scratch_beside(path);
	text_list files = {.items = (char *[]){(char *)path, NULL}, .count = 1};
	sqlite3 *db = merge_files(&(struct merge_request){.files = &files, .output = scratch}) < 0
			      ? NULL
			      : open_and_warn(scratch);

	scratch_remove(scratch);
	return db;
}

static bool needs_merge(sqlite3 *db, const struct report_place *place)
{
	AUTO_FREE char *run_id = report_run_id(db);
	AUTO_FREE char *folders_id = run_folder_id(AT_FDCWD, place->folder);

	if (run_id && folders_id && strcmp(run_id, folders_id) != 0) {
		say("warning: %s is from another run than %s, and is read as it is", place->file,
		    place->folder);
		return false;
	}
	return merge_is_outdated(db, place->folder);
}

static sqlite3 *open_merged(const struct report_place *place)
{
	if (path_exists(place->file)) {
		sqlite3 *db = report_open(place->file);

		if (!db || !needs_merge(db, place))
			return db;
		sqlite3_close_v2(db);
	}

	int result = merge_folder(place->folder, place->file, false);

	if (result != MERGE_WOULD_LOSE)
		return result < 0 ? NULL : open_and_warn(place->file);
	say("warning: %s has changed, but %s", place->folder, failure_message());
	return report_open(place->file);
}

sqlite3 *report_open_named(const char *name)
{
	struct report_place place;

	if (report_locate(name, &place) < 0)
		return NULL;
	assert(place.file);

	sqlite3 *db = place.folder ? open_merged(&place) : open_file(place.file);

	report_place_free(&place);
	return db;
}
