#include "report/merge/manifest.h"

#include "base/failure.h"
#include "base/files.h"
#include "base/map.h"
#include "report/store/rows.h"

enum {
	/* Past this, names may get a second row, which costs space but changes no view. */
	MAX_REMEMBERED_BYTES = 64 * 1024 * 1024,
	ENTRY_OVERHEAD_BYTES = 128,
};

/* A larger id comes from a damaged file. */
#define MAX_EVENT_ID (INT64_C(1) << 44)
#define MAX_OTHER_ID (INT64_C(1) << 28)

#define NAME_COLUMNS "source, kind, name, symbol, domain, category, color"

struct manifest {
	struct report_draft draft;
	sqlite3_stmt *insert_name;
	struct map name_ids;
	int64_t name_count;
	int64_t id_bases[ID_KINDS];
	/* Of the input that was read last. */
	int64_t last_ids[ID_KINDS];
	VECTOR(int64_t) new_name_ids;
};

struct manifest *manifest_begin(const char *path)
{
	struct manifest *manifest = allocate(1, sizeof(*manifest));

	if (report_begin_part(&manifest->draft, path) == 0 &&
	    report_add_table(manifest->draft.db, catalog_table("_names")) == 0 &&
	    database_run(manifest->draft.db,
			 "CREATE TABLE inputs (number INTEGER PRIMARY KEY, share, path, id_bases, "
			 "last_ids, name_ids); CREATE INDEX by_share ON inputs (share)") == 0)
		manifest->insert_name = database_prepare(
			manifest->draft.db, "INSERT INTO _names VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
	if (manifest->insert_name)
		return manifest;
	manifest_finish(manifest, path, -1);
	return NULL;
}

/* The row has the name's key, and then the columns of `_names`. */
static int number_name(struct manifest *manifest, sqlite3_stmt *name)
{
	struct map *ids = &manifest->name_ids;
	const char *key = database_text(name, 0);

	if (sqlite3_column_int64(name, 1) != (int64_t)manifest->new_name_ids.count + 1)
		return fail("a name is missing");
	if (ids->key_bytes + ids->count * ENTRY_OVERHEAD_BYTES > MAX_REMEMBERED_BYTES)
		map_clear(ids);

	int64_t *id = map_at(ids, key, strlen(key));
	int result = 0;

	if (!*id) {
		*id = ++manifest->name_count;
		sqlite3_bind_int64(manifest->insert_name, 1, *id);
		for (int column = 2; column < sqlite3_column_count(name); column++)
			sqlite3_bind_value(manifest->insert_name, column,
					   sqlite3_column_value(name, column));
		result = database_step(manifest->insert_name);
		sqlite3_reset(manifest->insert_name);
	}
	*vector_push(&manifest->new_name_ids) = *id;
	return result;
}

static int read_last_ids(struct manifest *manifest, sqlite3 *input)
{
	AUTO_FINALIZE sqlite3_stmt *last =
		database_prepare(input, "SELECT (SELECT max(task_id) FROM _tasks),"
					"       (SELECT max(process_id) FROM _processes),"
					"       (SELECT max(thread_id) FROM _threads),"
					"       (SELECT max(event_id) FROM _events)");

	if (database_step(last) < 0)
		return -1;
	for (int kind = 0; kind < ID_KINDS; kind++) {
		int64_t id = manifest->last_ids[kind] = sqlite3_column_int64(last, kind);

		if (id < 0 || id > (kind == COLUMN_EVENT ? MAX_EVENT_ID : MAX_OTHER_ID))
			return fail("an id is out of range");
	}
	return 0;
}

int manifest_read_input(struct manifest *manifest, sqlite3 *input)
{
	AUTO_FINALIZE sqlite3_stmt *name = database_prepare(
		input, "SELECT printf('%%Q%%Q,%%Q,%%Q,%%Q,%%Q,%%Q', " NAME_COLUMNS "), "
		       "name_id, " NAME_COLUMNS " FROM _names ORDER BY name_id");
	int result = read_last_ids(manifest, input);

	manifest->new_name_ids.count = 0;
	while (result == 0 && (result = database_step(name)) > 0)
		result = number_name(manifest, name);
	return result;
}

static void bind_bytes(sqlite3_stmt *insert, int parameter, const void *bytes, size_t size)
{
	if (insert)
		sqlite3_bind_blob64(insert, parameter, bytes, size, SQLITE_STATIC);
}

int manifest_add_input(struct manifest *manifest, int number, int share, const char *path)
{
	AUTO_FREE char *whole_path = absolute_path(path);
	AUTO_FINALIZE sqlite3_stmt *insert = database_prepare(
		manifest->draft.db, "INSERT INTO inputs VALUES (%d, %d, %Q, ?, ?, ?)", number,
		share, whole_path);

	bind_bytes(insert, 1, manifest->id_bases, sizeof(manifest->id_bases));
	bind_bytes(insert, 2, manifest->last_ids, sizeof(manifest->last_ids));
	bind_bytes(insert, 3, manifest->new_name_ids.items,
		   manifest->new_name_ids.count * sizeof(int64_t));
	if (database_step(insert) < 0)
		return -1;
	for (int kind = 0; kind < ID_KINDS; kind++)
		manifest->id_bases[kind] += manifest->last_ids[kind];
	return 0;
}

int manifest_finish(struct manifest *manifest, const char *path, int result)
{
	sqlite3_finalize(manifest->insert_name);
	result = report_finish(&manifest->draft, path, result);
	map_clear(&manifest->name_ids);
	free(manifest->new_name_ids.items);
	free(manifest);
	return result;
}

int manifest_begin_clocks(struct report_draft *draft, const char *path)
{
	return report_begin_part(draft, path)
		       ?: database_run(
				  draft->db,
				  "CREATE TABLE clocks (number INTEGER PRIMARY KEY, map, knots)");
}

int manifest_add_clock(sqlite3 *clocks, int number, struct clock_map clock)
{
	AUTO_FINALIZE sqlite3_stmt *insert =
		database_prepare(clocks, "INSERT INTO clocks VALUES (%d, ?, ?)", number);
	struct curve curve = clock.curve;

	clock.curve = (struct curve){0};
	bind_bytes(insert, 1, &clock, sizeof(clock));
	bind_bytes(insert, 2, curve.knots.items, curve.knots.count * sizeof(struct knot));
	return database_step(insert);
}

enum manifest_column {
	NUMBER,
	PATH,
	ID_BASES,
	LAST_IDS,
	NAME_IDS,
	MAP,
	KNOTS
};

/* A blob has no alignment, so it is not read in place. */
static void read_bytes(sqlite3_stmt *row, enum manifest_column column, void *into, size_t room)
{
	const void *bytes = sqlite3_column_blob(row, (int)column);

	if (bytes)
		memcpy(into, bytes, MIN((size_t)sqlite3_column_bytes(row, (int)column), room));
}

static int visit_row(sqlite3_stmt *row, input_visitor *visit, void *context)
{
	size_t names = (size_t)sqlite3_column_bytes(row, NAME_IDS) / sizeof(int64_t);
	size_t knots = (size_t)sqlite3_column_bytes(row, KNOTS) / sizeof(struct knot);
	AUTO_FREE int64_t *name_ids = allocate(names, sizeof(*name_ids));
	AUTO_FREE struct knot *knot_list = allocate(knots, sizeof(*knot_list));
	AUTO_CLOSE sqlite3 *db = report_open_part(database_text(row, PATH));
	AUTO_CLOSE_TABLES struct table_file tables = {0};
	struct placed_input input = {.db = db,
				     .tables = &tables,
				     .name_ids = name_ids,
				     .name_count = names,
				     .has_clock = sqlite3_column_type(row, MAP) != SQLITE_NULL};

	if (!db || table_file_open(&tables, db) < 0)
		return -1;
	read_bytes(row, LAST_IDS, input.last_ids, sizeof(input.last_ids));
	read_bytes(row, ID_BASES, input.id_bases, sizeof(input.id_bases));
	read_bytes(row, NAME_IDS, name_ids, names * sizeof(*name_ids));
	read_bytes(row, MAP, &input.clock, sizeof(input.clock));
	read_bytes(row, KNOTS, knot_list, knots * sizeof(*knot_list));
	input.clock.curve = (struct curve){.knots = {knot_list, knots, knots}};
	return visit(context, &input);
}

int manifest_visit(struct merge_item *item, input_visitor *visit, void *context)
{
	AUTO_FREE char *path = work_path(item, WORK_MANIFEST, 0);
	AUTO_FREE char *clocks_path = work_path(item, WORK_CLOCKS, item->round->fit);
	AUTO_FREE char *clocks_uri = report_uri(clocks_path);
	AUTO_CLOSE sqlite3 *manifest = report_open_part(path);

	if (!manifest || database_run(manifest, "ATTACH %Q AS fit", clocks_uri) < 0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		manifest,
		"SELECT number, path, id_bases, last_ids, name_ids, map, knots FROM inputs "
		"LEFT JOIN clocks USING (number) WHERE share %s %d ORDER BY share, number",
		item->number == ALL_SHARES ? ">" : "=", item->number);
	int result;

	while ((result = database_step(row)) > 0) {
		item->bad_input = sqlite3_column_int(row, NUMBER);
		if (visit_row(row, visit, context) < 0)
			return database_ran_out() ? -1 : BAD_INPUT;
	}
	return result;
}
