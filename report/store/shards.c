#include "report/store/shards.h"

#include <string.h>

#include "base/failure.h"
#include "base/files.h"
#include "report/store/report.h"

enum {
	/* Room for all shards of events, so that look-ups in any order reopen none. */
	MAX_OPEN_FILES = 272,
	CACHE_KIB = 256,
};

/* In a plan's number: which bounds on the rowid are among its arguments, in this order. */
enum bound {
	BOUND_EXACT = 1,
	BOUND_LOWER = 2,
	BOUND_UPPER = 4,
};

struct shard_file {
	char *name;
	sqlite3 *db; /* NULL while it is closed */
	int readers;
	VECTOR(struct extent *) extents;
};

/* What the tables of one connection share. */
struct shard_set {
	VECTOR(struct shard_file *) files;
	size_t open_count;
	size_t next_to_close;
};

/* A table's rows in one file. */
struct extent {
	struct shard_file *file;
	int64_t first;
	int64_t last;
	int64_t base;
	sqlite3_stmt *idle_query; /* a subquery opens a cursor for each row, so this is kept */
};

struct sharded_table {
	sqlite3_vtab base;
	sqlite3 *db;
	struct shard_set *set;
	char *schema;
	char *name;
	bool is_keyed; /* the first column is the rowid */
	bool is_listed;
	VECTOR(struct extent) extents;
};

struct shard_cursor {
	sqlite3_vtab_cursor base;
	struct extent *extent;
	sqlite3_stmt *query; /* NULL past the end */
	int64_t first;
	int64_t last;
};

static struct shard_file *file_named(struct shard_set *set, const char *name)
{
	vector_for_each(file, &set->files)
		if (strcmp((*file)->name, name) == 0)
			return *file;

	struct shard_file *file = allocate(1, sizeof(*file));

	file->name = copy_text(name);
	*vector_push(&set->files) = file;
	return file;
}

static int list_extents(struct sharded_table *table)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		table->db,
		"SELECT file, first, last, base FROM %Q._shards WHERE table_name = %Q ORDER BY 2",
		table->schema, table->name);
	int result;

	table->extents.count = 0;
	while ((result = database_step(row)) > 0)
		*vector_push(&table->extents) =
			(struct extent){.file = file_named(table->set, database_text(row, 0)),
					.first = sqlite3_column_int64(row, 1),
					.last = sqlite3_column_int64(row, 2),
					.base = sqlite3_column_int64(row, 3)};
	if (result < 0)
		return -1;
	vector_for_each(extent, &table->extents)
		*vector_push(&extent->file->extents) = extent;
	table->is_listed = true;
	return 0;
}

static void close_file(struct shard_set *set, struct shard_file *file)
{
	vector_for_each(extent, &file->extents) {
		sqlite3_finalize((*extent)->idle_query);
		(*extent)->idle_query = NULL;
	}
	set->open_count -= file->db != NULL;
	sqlite3_close_v2(file->db);
	file->db = NULL;
}

static int open_file(const struct sharded_table *table, struct shard_file *file)
{
	struct shard_set *set = table->set;
	AUTO_FREE char *folder = folder_of(sqlite3_db_filename(table->db, table->schema));
	AUTO_FREE char *path = format_text("%s/%s", folder, file->name);

	for (size_t tries = set->files.count; tries && set->open_count >= MAX_OPEN_FILES; tries--) {
		struct shard_file *other =
			set->files.items[set->next_to_close++ % set->files.count];

		if (!other->readers)
			close_file(set, other);
	}
	if (!path_exists(path))
		return fail("it is missing");
	file->db = report_open_part(path);
	set->open_count += file->db != NULL;
	return file->db ? database_run(file->db, "PRAGMA cache_size = -%d", CACHE_KIB) : -1;
}

static void leave_extent(struct shard_cursor *cursor)
{
	if (!cursor->query)
		return;
	sqlite3_reset(cursor->query);
	if (cursor->extent->idle_query)
		sqlite3_finalize(cursor->extent->idle_query);
	cursor->extent->idle_query = cursor->query;
	cursor->extent->file->readers--;
	cursor->query = NULL;
}

static int enter_extent(struct shard_cursor *cursor)
{
	const struct sharded_table *table = (struct sharded_table *)cursor->base.pVtab;
	struct extent *extent = cursor->extent;

	if (!extent->file->db && open_file(table, extent->file) < 0)
		return -1;
	cursor->query = extent->idle_query
				?: database_prepare(extent->file->db,
						    "SELECT *, rowid + ?3 FROM \"%w\" "
						    "WHERE rowid BETWEEN ?1 - ?3 AND ?2 - ?3",
						    table->name);
	extent->idle_query = NULL;
	if (!cursor->query)
		return -1;
	extent->file->readers++;
	sqlite3_bind_int64(cursor->query, 1,
			   cursor->first > extent->first ? cursor->first : extent->first);
	sqlite3_bind_int64(cursor->query, 2, cursor->last);
	sqlite3_bind_int64(cursor->query, 3, extent->base);
	return 0;
}

static int blame_file(struct shard_cursor *cursor)
{
	sqlite3_vtab *table = cursor->base.pVtab;

	sqlite3_free(table->zErrMsg);
	table->zErrMsg = sqlite3_mprintf("cannot read the report's shard %s (%s); keep the shards "
					 "beside the report, or make it anew with `trace merge`",
					 cursor->extent->file->name, failure_message());
	return SQLITE_ERROR;
}

static int next_row(sqlite3_vtab_cursor *base)
{
	struct shard_cursor *cursor = (struct shard_cursor *)base;
	const struct sharded_table *table = (struct sharded_table *)base->pVtab;

	for (; cursor->extent < table->extents.items + table->extents.count &&
	       cursor->extent->first <= cursor->last;
	     cursor->extent++) {
		int found = cursor->query || enter_extent(cursor) == 0
				    ? database_step(cursor->query)
				    : -1;

		if (found)
			return found > 0 ? SQLITE_OK : blame_file(cursor);
		leave_extent(cursor);
	}
	return SQLITE_OK;
}

/* SQLite tests each row itself, so a bound that is no integer need narrow nothing. */
static void narrow(struct shard_cursor *cursor, enum bound bound, sqlite3_value *value)
{
	int type = sqlite3_value_type(value);

	if (type == SQLITE_NULL)
		cursor->last = INT64_MIN;
	if (type != SQLITE_INTEGER)
		return;
	if (bound != BOUND_UPPER)
		cursor->first = sqlite3_value_int64(value);
	if (bound != BOUND_LOWER)
		cursor->last = sqlite3_value_int64(value);
}

static int start_rows(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int count,
		      sqlite3_value **arguments)
{
	struct shard_cursor *cursor = (struct shard_cursor *)base;
	const struct sharded_table *table = (struct sharded_table *)base->pVtab;

	(void)plan_text, (void)count;
	leave_extent(cursor);
	cursor->first = INT64_MIN;
	cursor->last = INT64_MAX;
	for (int bound = BOUND_EXACT; bound <= BOUND_UPPER; bound *= 2)
		if (plan & bound)
			narrow(cursor, bound, *arguments++);
	cursor->extent = table->extents.items;
	for (size_t left = table->extents.count; left;) {
		size_t half = left / 2;
		bool is_later = cursor->extent[half].last < cursor->first;

		cursor->extent += is_later ? half + 1 : 0;
		left = is_later ? left - half - 1 : half;
	}
	return next_row(base);
}

static int is_past_end(sqlite3_vtab_cursor *cursor)
{
	return !((struct shard_cursor *)cursor)->query;
}

static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column)
{
	sqlite3_result_value(context,
			     sqlite3_column_value(((struct shard_cursor *)cursor)->query, column));
	return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid)
{
	sqlite3_stmt *query = ((struct shard_cursor *)cursor)->query;

	*rowid = sqlite3_column_int64(query, sqlite3_column_count(query) - 1);
	return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **cursor)
{
	struct sharded_table *table = (struct sharded_table *)base;

	if (!table->is_listed && list_extents(table) < 0)
		return SQLITE_CORRUPT;
	*cursor = allocate(1, sizeof(struct shard_cursor));
	return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
	leave_extent((struct shard_cursor *)cursor);
	free(cursor);
	return SQLITE_OK;
}

static bool is_rowid(const struct sharded_table *table, int column)
{
	return column < 0 || (column == 0 && table->is_keyed);
}

static int bound_of(int operation)
{
	if (operation == SQLITE_INDEX_CONSTRAINT_GT || operation == SQLITE_INDEX_CONSTRAINT_GE)
		return BOUND_LOWER;
	if (operation == SQLITE_INDEX_CONSTRAINT_LT || operation == SQLITE_INDEX_CONSTRAINT_LE)
		return BOUND_UPPER;
	return operation == SQLITE_INDEX_CONSTRAINT_EQ ? BOUND_EXACT : 0;
}

/* The estimates are those that SQLite makes for a table of its own. */
static int plan_query(sqlite3_vtab *base, sqlite3_index_info *plan)
{
	const struct sharded_table *table = (struct sharded_table *)base;
	int arguments = 0;

	plan->idxNum = 0;
	for (int bound = BOUND_EXACT; bound <= BOUND_UPPER && plan->idxNum != BOUND_EXACT;
	     bound *= 2)
		for (int index = 0; index < plan->nConstraint && !(plan->idxNum & bound); index++)
			if (plan->aConstraint[index].usable &&
			    is_rowid(table, plan->aConstraint[index].iColumn) &&
			    bound_of(plan->aConstraint[index].op) == bound) {
				plan->aConstraintUsage[index].argvIndex = ++arguments;
				plan->idxNum |= bound;
			}
	plan->estimatedRows = plan->idxNum == BOUND_EXACT ? 1 : 1 << (20 - 3 * arguments);
	plan->estimatedCost = 3.0 * (double)plan->estimatedRows;
	plan->orderByConsumed = plan->nOrderBy == 1 && is_rowid(table, plan->aOrderBy->iColumn) &&
				!plan->aOrderBy->desc;
	return SQLITE_OK;
}

static int connect_table(sqlite3 *db, void *set, int count, const char *const *arguments,
			 sqlite3_vtab **made, char **error)
{
	enum {
		SCHEMA = 1,
		TABLE_NAME = 3,
		FIRST_COLUMN
	};
	sqlite3_str *schema = sqlite3_str_new(db);

	(void)error;
	for (int index = FIRST_COLUMN; index < count; index++)
		sqlite3_str_appendf(schema, "%s%s",
				    index > FIRST_COLUMN ? ", " : "CREATE TABLE x (",
				    arguments[index]);
	sqlite3_str_appendall(schema, ")");

	int result = sqlite3_declare_vtab(db, sqlite3_str_value(schema));

	sqlite3_free(sqlite3_str_finish(schema));
	if (result != SQLITE_OK)
		return result;

	struct sharded_table *table = allocate(1, sizeof(*table));

	*table = (struct sharded_table){.db = db,
					.set = set,
					.schema = copy_text(arguments[SCHEMA]),
					.name = copy_text(arguments[TABLE_NAME]),
					.is_keyed = has_suffix(arguments[FIRST_COLUMN], " KEY")};
	*made = &table->base;
	return SQLITE_OK;
}

/* As a function of its own, this keeps the module's name from being a table. */
static int create_table(sqlite3 *db, void *set, int count, const char *const *arguments,
			sqlite3_vtab **made, char **error)
{
	return connect_table(db, set, count, arguments, made, error);
}

static int disconnect_table(sqlite3_vtab *base)
{
	struct sharded_table *table = (struct sharded_table *)base;

	vector_for_each(extent, &table->extents) {
		struct shard_file *file = extent->file;

		sqlite3_finalize(extent->idle_query);
		vector_for_each(listed, &file->extents)
			if (*listed == extent)
				*listed = file->extents.items[--file->extents.count];
	}
	free(table->extents.items);
	free(table->schema);
	free(table->name);
	free(table);
	return SQLITE_OK;
}

static void free_set(void *context)
{
	struct shard_set *set = context;

	vector_for_each(file, &set->files) {
		close_file(set, *file);
		free((*file)->extents.items);
		free((*file)->name);
		free(*file);
	}
	free(set->files.items);
	free(set);
}

void shards_register(sqlite3 *db)
{
	static const sqlite3_module module = {
		.xCreate = create_table,
		.xConnect = connect_table,
		.xDisconnect = disconnect_table,
		.xDestroy = disconnect_table,
		.xBestIndex = plan_query,
		.xOpen = open_cursor,
		.xClose = close_cursor,
		.xFilter = start_rows,
		.xNext = next_row,
		.xEof = is_past_end,
		.xColumn = give_column,
		.xRowid = give_rowid,
	};

	sqlite3_create_module_v2(db, SHARDS_MODULE, &module, allocate(1, sizeof(struct shard_set)),
				 free_set);
}
