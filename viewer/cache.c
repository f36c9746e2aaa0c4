#include "viewer/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/scratch.h"
#include "base/user_cache.h"
#include "common/hash.h"
#include "display/index/analysis_results.h"
#include "display/index/index.h"
#include "display/index/sample_lanes.h"
#include "display/index/stack_tree.h"
#include "display/overview/overview.h"
#include "display/tracks/arrows.h"
#include "model/open.h"
#include "report/store/report.h"

#define INDEX_SUFFIX ".trace-index"
/* As earlier releases have it, so that their unused files are deleted too. */
#define ANALYSIS_SUFFIX ".trace-study"

enum {
	/* Raise it when the files' contents change. */
	CACHE_FORMAT = 7,
	PAGE_BYTES = 16 * 1024,
};

int cache_open(struct cache *cache, sqlite3 *report, const char *folder)
{
	AUTO_FREE char *chosen = folder ? absolute_path(folder) : user_cache_folder();
	AUTO_FREE char *run_id = report_run_id(report);
	struct stat status;

	*cache = (struct cache){.report = copy_text(sqlite3_db_filename(report, "main"))};
	if (stat(cache->report, &status) != 0)
		return fail("a log cannot be viewed by itself; give the NAME of its run, or make a "
			    "report of it with `trace merge`");
	if (!user_cache_prepare(chosen))
		return fail("cannot write to the folder %s; give --cache another", chosen);

	AUTO_FREE char *identity = format_text(
		"%s %d %s %llu %lld %lld.%ld", TRACE_VERSION, CACHE_FORMAT, run_id ? run_id : "",
		(unsigned long long)status.st_ino, (long long)status.st_size,
		(long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
	unsigned long long key = hash_bytes(0, identity, strlen(identity));

	cache->index = format_text("%s/%016llx" INDEX_SUFFIX, chosen, key);
	cache->analysis = format_text("%s/%016llx" ANALYSIS_SUFFIX, chosen, key);
	utimensat(AT_FDCWD, cache->index, NULL, 0);
	utimensat(AT_FDCWD, cache->analysis, NULL, 0);
	user_cache_delete_unused(chosen, INDEX_SUFFIX);
	user_cache_delete_unused(chosen, ANALYSIS_SUFFIX);
	return 0;
}

static int attach(sqlite3 *db, const char *path, const char *schema)
{
	AUTO_FREE char *uri = report_uri(path);

	return database_run(db, "ATTACH %Q AS %s", uri, schema);
}

static int attach_report(const struct cache *cache, sqlite3 *db)
{
	return model_attach(db, cache->report, "report");
}

/* The finished files never change, so they are read as reports are: without locks. */
static sqlite3 *open_finished(const char *path)
{
	AUTO_FREE char *uri = report_uri(path);
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
	sqlite3 *db = NULL;

	if (sqlite3_open_v2(uri, &db, flags, NULL) == SQLITE_OK)
		return db;
	fail("cannot open %s: %s", path, sqlite3_errmsg(db));
	sqlite3_close_v2(db);
	return NULL;
}

/* SQLite notices a file that was cut short or overwritten. Another user's could say anything. */
static bool is_sound(const char *path)
{
	struct stat status;
	sqlite3 *db =
		stat(path, &status) == 0 && status.st_uid == geteuid() ? open_finished(path) : NULL;
	bool result = db && database_run(db, "SELECT max(rowid) FROM view_pages") == 0;

	sqlite3_close_v2(db);
	return result;
}

static int make_file(const struct cache *cache, const char *path,
		     int (*fill)(const struct cache *cache, sqlite3 *db))
{
	const char *scratch = scratch_beside(path);
	int file = open(scratch, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
	int result = file < 0 ? fail("%m") : close(file);
	sqlite3 *db = NULL;

	if (result == 0 && sqlite3_open_v2(scratch, &db, flags, "unix-none") != SQLITE_OK)
		result = database_fail(db);
	if (result == 0 && (database_run(db,
					 "PRAGMA page_size = %d; PRAGMA journal_mode = OFF;"
					 "PRAGMA synchronous = OFF; PRAGMA temp.journal_mode = OFF",
					 PAGE_BYTES) < 0 ||
			    attach_report(cache, db) < 0 || fill(cache, db) < 0))
		result = -1;
	sqlite3_close_v2(db);
	progress_end();
	if (result == 0 && rename(scratch, path) != 0)
		result = fail("%m");
	scratch_remove(scratch);
	return result;
}

static int fill_index(const struct cache *cache, sqlite3 *db)
{
	struct tracks tracks = {0};
	bool is_filled = database_run(db, "BEGIN") == 0 &&
			 tracks_survey(&tracks, db, WHOLE_REPORT) == 0 &&
			 arrows_build(&tracks, "main") == 0 && index_build(&tracks, "main") == 0 &&
			 sample_lanes_build(db) == 0 && stack_tree_build(db) == 0;

	(void)cache;
	tracks_free(&tracks);
	return is_filled ? database_run(db, "COMMIT") : -1;
}

static int fill_analysis(const struct cache *cache, sqlite3 *db)
{
	return attach(db, cache->index, "tracks")
		       ?: overview_analyse(db, "main", cache->report, index_add_path_and_waits);
}

bool cache_has_index(const struct cache *cache)
{
	return is_sound(cache->index);
}

int cache_make_index(const struct cache *cache)
{
	AUTO_FREE char *folder = folder_of(cache->index);

	if (cache_has_index(cache))
		return 0;
	/* Large sorts go to the cache's disk, not to /tmp. */
	sqlite3_temp_directory = folder;

	int result = make_file(cache, cache->index, fill_index);

	sqlite3_temp_directory = NULL;
	if (result == 0)
		return 0;
	return fail("cannot index %s in %s: %s; if that lacks space, give --cache another folder",
		    cache->report, folder, failure_message());
}

bool cache_has_analysis(const struct cache *cache)
{
	return is_sound(cache->analysis);
}

int cache_make_analysis(const struct cache *cache)
{
	return cache_has_analysis(cache) ? 0 : make_file(cache, cache->analysis, fill_analysis);
}

sqlite3 *cache_connect(const struct cache *cache)
{
	sqlite3 *db = open_finished(cache->index);

	if (db && attach_report(cache, db) == 0)
		return db;
	sqlite3_close_v2(db);
	return NULL;
}

int cache_attach_analysis(const struct cache *cache, sqlite3 *db)
{
	return attach(db, cache->analysis, "analysis");
}
