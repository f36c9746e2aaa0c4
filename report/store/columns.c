#include "report/store/columns.h"

#include <assert.h>
#include <pthread.h>

#include "base/failure.h"
#include "base/memory.h"
#include "report/store/report.h"
#include "report/store/rows.h"

#define SPACES " \t\r\n"
#define QUOTES "\"'`"

/* One column of a list such as `"a" INTEGER PRIMARY KEY, b)`. */
struct definition {
	const char *name;
	size_t length;
	bool is_key;
};

/* Returns false at the list's end. Our own tables have no comma or bracket within a definition. */
static bool next_definition(const char **list, struct definition *column)
{
	static const char key[] = "PRIMARY KEY";
	const char *name = *list + strspn(*list, SPACES QUOTES);
	size_t all = strcspn(name, ",)");

	*column = (struct definition){name, strcspn(name, ",)" SPACES QUOTES),
				      memmem(name, all, key, sizeof(key) - 1) != NULL};
	*list = name + all + (name[all] == ',');
	return all > 0;
}

static bool has_name(const struct definition *column, const char *name)
{
	return strlen(name) == column->length && memcmp(name, column->name, column->length) == 0;
}

/* By the catalog's table: its columns as this release writes them. */
static char **own_lists;

static void write_own_lists(void)
{
	own_lists = allocate((size_t)catalog_table_count, sizeof(*own_lists));
	for (int index = 0; index < catalog_table_count; index++)
		own_lists[index] = must_have(
			sqlite3_mprintf("(%z)", report_table_columns(&catalog_tables[index])));
}

/* A merge opens each file several times, and parsing every list took a tenth of a small one's time.
 */
static bool is_own_list(const struct table *table, const char *list)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, write_own_lists);
	return strcmp(list, own_lists[table - catalog_tables]) == 0;
}

int columns_check_stored(const struct table *table, const char *create_sql)
{
	const char *list = create_sql ? strchr(create_sql, '(') : NULL;
	struct definition stored;

	if (!list)
		return fail("its table %s has no columns", table->name);
	if (is_own_list(table, list))
		return 0;
	list++;
	for (int index = 0; index < table->column_count && next_definition(&list, &stored);
	     index++) {
		const struct column *known = &table->columns[index];

		if (!has_name(&stored, known->name))
			return fail("its table %s has the column `%.*s` where `%s` belongs",
				    table->name, (int)stored.length, stored.name, known->name);
		if (stored.is_key != known->is_key)
			return fail("in its table %s, `%s` must %sbe the key", table->name,
				    known->name, known->is_key ? "" : "not ");
	}
	return 0;
}

const struct table *catalog_table_with(const char *name, const char *names)
{
	const struct table *table = catalog_table(name);
	struct definition expected;

	for (int index = 0; next_definition(&names, &expected); index++)
		assert(index < table->column_count &&
		       has_name(&expected, table->columns[index].name));
	return table;
}
