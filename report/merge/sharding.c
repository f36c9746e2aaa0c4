/* Each merge gives its shards names of their own, and removes the earlier ones only at the end. So
 * a report never reads another merge's shards, wherever this one is cut short. */
#include "report/merge/sharding.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/scratch.h"
#include "common/choice.h"
#include "common/hash.h"
#include "common/ticks.h"
#include "report/merge/copy.h"
#include "report/store/rows.h"
#include "report/store/shards.h"

#define SHARD_PREFIX "shard-"

struct sharding {
	const struct merge_item *lead;
	sqlite3 *db;
	const char *folder;
	const char *prefix;   /* of this merge's shards */
	int64_t *last_rowids; /* by the catalog's table */
};

static bool stays_in_shards(const struct table *table)
{
	return table->columns->type == COLUMN_EVENT || table == catalog_table("_mpi_messages");
}

static bool is_small(const struct table *table)
{
	return !stays_in_shards(table);
}

static char *shards_folder(const char *output)
{
	AUTO_FREE char *stem = without_suffix(output, REPORT_SUFFIX);

	return format_text("%s.shards", stem);
}

int sharding_copy_small_tables(const struct merge_item *lead, sqlite3 *db)
{
	int result = 0;

	for (int share = 0; result == 0 && share < lead->round->share_count; share++) {
		AUTO_FREE char *path = work_path(lead, WORK_SHARD, share);

		result = copy_part(db, path, is_small);
	}
	return result;
}

static int list_rows(struct sharding *sharding, sqlite3 *shard, const char *name, int index)
{
	const struct table *table = &catalog_tables[index];
	int64_t base = table->columns->is_key ? 0 : sharding->last_rowids[index];
	int64_t first;
	int64_t last;

	if (!stays_in_shards(table) ||
	    sqlite3_table_column_metadata(shard, NULL, table->name, NULL, NULL, NULL, NULL, NULL,
					  NULL) != SQLITE_OK)
		return 0;
	if (database_integer(shard, &first, "SELECT min(rowid) FROM %s", table->name) < 0 ||
	    database_integer(shard, &last, "SELECT max(rowid) FROM %s", table->name) < 0)
		return -1;
	if (!last)
		return 0;
	sharding->last_rowids[index] = base + last;
	return database_run(sharding->db,
			    "INSERT INTO _shards VALUES (%Q, '%q/%q', %lld, %lld, %lld)",
			    table->name, base_name(sharding->folder), name, (long long)base + first,
			    (long long)base + last, (long long)base);
}

static int take_shard(struct sharding *sharding, enum work_kind kind, int number)
{
	AUTO_FREE char *source = work_path(sharding->lead, kind, number);
	AUTO_FREE char *name =
		format_text("%s%s" REPORT_SUFFIX, sharding->prefix, base_name(source));
	AUTO_FREE char *path = format_text("%s/%s", sharding->folder, name);
	AUTO_CLOSE sqlite3 *shard = report_open_part(source);
	int result = shard ? 0 : -1;

	for (int index = 0; result == 0 && index < catalog_table_count; index++)
		result = list_rows(sharding, shard, name, index);
	return result < 0 || rename(source, path) == 0 ? result : fail("%m");
}

/* SQLite makes no index on a virtual table, so a join on anything but a key would scan it for each
 * row. It does make one on a subquery that it cannot flatten, which is what LIMIT is for. The
 * messages are looked up by rowid, which a view lacks, so for them the view above is changed. */
static int make_virtual(sqlite3 *db, const struct table *table)
{
	const char *name = table->name;
	bool is_messages = !table->copied_by_merge;
	bool is_bare = table->columns->is_key || is_messages;

	if (database_run(
		    db, "DROP TABLE %s; CREATE VIRTUAL TABLE %s%s USING " SHARDS_MODULE "(%s, %z)",
		    name, name, is_bare ? "" : "_shards", name, report_table_columns(table)) < 0)
		return -1;
	if (is_messages)
		return database_run(
			db, "CREATE VIEW _mpi_pairs AS SELECT * FROM _mpi_messages LIMIT -1");
	return is_bare ? 0
		       : database_run(db, "CREATE VIEW %s AS SELECT * FROM %s_shards LIMIT -1",
				      name, name);
}

static int take_shards(struct sharding *sharding)
{
	const struct round *round = sharding->lead->round;
	int result = database_run(
		sharding->db, "CREATE TABLE _shards (table_name TEXT, file TEXT, first INTEGER, "
			      "last INTEGER, base INTEGER)");

	shards_register(sharding->db);
	if (mkdir(sharding->folder, 0777) != 0 && errno != EEXIST)
		return fail("%s: %m", sharding->folder);
	for (int share = 0; result == 0 && share < round->share_count; share++)
		result = take_shard(sharding, WORK_SHARD, share);
	for (int bucket = 0; result == 0 && bucket < round->bucket_count; bucket++)
		result = take_shard(sharding, WORK_MESSAGES, bucket);
	for (int index = 0; result == 0 && index < catalog_table_count; index++)
		if (sharding->last_rowids[index])
			result = make_virtual(sharding->db, &catalog_tables[index]);
	return result;
}

/* Removes the shards that have the prefix, or those that lack it. */
static void remove_shards(const char *folder, const char *prefix, bool with_prefix)
{
	text_list names = list_folder(folder);

	vector_for_each(name, &names) {
		AUTO_FREE char *path = format_text("%s/%s", folder, *name);

		if (has_prefix(*name, SHARD_PREFIX) && has_suffix(*name, REPORT_SUFFIX) &&
		    has_prefix(*name, prefix) == with_prefix)
			unlink(path);
	}
	if (names.count)
		rmdir(folder);
	text_list_free(&names);
}

int sharding_commit(const struct merge_item *lead, struct report_draft *draft, const char *output)
{
	AUTO_FREE char *folder = shards_folder(output);
	AUTO_FREE char *prefix = format_text(
		SHARD_PREFIX "%08x-", (unsigned)hash_word((uint64_t)getpid(), (uint64_t)host_ns()));
	AUTO_FREE int64_t *last_rowids = allocate((size_t)catalog_table_count, sizeof(int64_t));
	struct sharding sharding = {lead, draft->db, folder, prefix, last_rowids};
	sigset_t signals;

	/* A signal in between would leave shards that no report has. */
	scratch_hold_signals(&signals);

	int result = report_finish(draft, output, take_shards(&sharding));

	remove_shards(folder, prefix, result < 0);
	pthread_sigmask(SIG_SETMASK, &signals, NULL);
	return result;
}

void sharding_remove(const char *output)
{
	AUTO_FREE char *folder = shards_folder(output);

	remove_shards(folder, SHARD_PREFIX, true);
}
