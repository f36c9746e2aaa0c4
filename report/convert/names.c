/* The rows of `_names`. */
#include "base/demangle.h"
#include "report/convert/conversion.h"

enum {
	/* Past this, names may get a second row, which costs space but changes no view. */
	MAX_REMEMBERED_BYTES = 4 * 1024 * 1024,
	ENTRY_OVERHEAD_BYTES = 128,
};

static void add_row(struct conversion *conversion, const struct event_name *name, int64_t id)
{
	AUTO_FREE char *plain = name->kind->demangle ? demangle(name->name) : NULL;
	union cell *cell = row_batch_add(conversion_batch(conversion, catalog_table("_names")));

	cell++->integer = id;
	*cell++ = text_cell(name->kind->source);
	*cell++ = text_cell(name->kind->kind);
	*cell++ = text_cell(plain ? plain : name->name);
	*cell++ = text_cell(plain ? name->name : NULL);
	*cell++ = text_cell(name->domain);
	cell++->integer = name->category;
	cell->integer = name->color;
}

int64_t name_id(struct conversion *conversion, const struct event_name *name)
{
	struct map *ids = &conversion->name_ids;
	const int64_t numbers[] = {name->category, name->color, name->domain != NULL};
	const char *texts[] = {name->kind->source, name->kind->kind, name->name,
			       name->domain ? name->domain : ""};
	char key[sizeof(numbers) + 3 * (size_t)RECORD_MAX_WORDS * sizeof(uint64_t)];
	char *end = mempcpy(key, numbers, sizeof(numbers));

	for (size_t index = 0; index < COUNT_OF(texts); index++)
		end = stpcpy(end, texts[index]) + 1;
	if (ids->key_bytes + ids->count * ENTRY_OVERHEAD_BYTES > MAX_REMEMBERED_BYTES)
		map_clear(ids);

	int64_t *id = map_at(ids, key, (size_t)(end - key));

	if (!*id) {
		*id = ++conversion->name_count;
		add_row(conversion, name, *id);
	}
	return *id;
}
