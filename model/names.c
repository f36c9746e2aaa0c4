#include "model/names.h"

#include <string.h>

#include "base/failure.h"
#include "common/hash.h"
#include "report/catalog.h"

enum {
	MAX_NAMES = 1 << 30,
};

static uint64_t hash_column(uint64_t seed, sqlite3_stmt *row, int column)
{
	const char *text = database_text(row, column);

	return hash_bytes(seed, text, (size_t)sqlite3_column_bytes(row, column));
}

/* Names with the same hash are shown as one. As with the ids of stacks, 64 bits are trusted. */
static uint64_t identity_of(sqlite3_stmt *row, enum role role)
{
	enum role_family family = role_family(role);
	bool is_apart = role == ROLE_MARK || family == FAMILY_DEVICE_WORK;
	uint64_t hash =
		hash_column(hash_column(is_apart ? FAMILY_COUNT + role : family, row, 1), row, 3);

	return family == FAMILY_ANNOTATION ? hash_column(hash, row, 4) : hash;
}

int names_load(struct names *names, sqlite3 *db)
{
	int64_t last;

	*names = (struct names){0};
	if (database_integer(db, &last, "SELECT max(name_id) FROM _names") < 0)
		return -1;
	if (last < 0 || last >= MAX_NAMES)
		return fail("the report is damaged: a name has the id %lld", (long long)last);
	names->count = (size_t)last + 1;
	names->roles = allocate(names->count, sizeof(*names->roles));
	names->shown = allocate(names->count, sizeof(*names->shown));
	names->look_up = database_prepare(db, "SELECT source, name FROM _names WHERE name_id = ?");

	/* A struct map would take five times the memory, and a run may have millions of names. */
	size_t slot_count = 2 * names->count;
	AUTO_FREE uint32_t *slots = allocate(slot_count, sizeof(*slots));
	AUTO_FREE uint64_t *hashes = allocate(names->count, sizeof(*hashes));
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db, "SELECT name_id, source, kind, name, domain FROM _names WHERE name_id > 0");
	int result;

	while ((result = database_step(row)) > 0) {
		uint32_t name = names_index(names, sqlite3_column_int64(row, 0));
		enum role role = role_of(database_text(row, 1), database_text(row, 2),
					 database_text(row, 3));
		uint64_t hash = identity_of(row, role);
		size_t slot = hash % slot_count;

		while (slots[slot] && hashes[slots[slot]] != hash)
			slot = (slot + 1) % slot_count;
		hashes[name] = hash;
		names->shown[name] = slots[slot] = slots[slot] ?: name;
		names->roles[name] = (uint8_t)role;
		names->has_role[role] = true;
	}
	return result;
}

void names_free(struct names *names)
{
	vector_for_each(name, &names->fetched) {
		free(name->source);
		free(name->text);
	}
	free(names->fetched.items);
	map_clear(&names->numbers);
	sqlite3_finalize(names->look_up);
	free(names->roles);
	free(names->shown);
}

struct name names_fetch(struct names *names, uint32_t name)
{
	if (!name)
		return (struct name){0};

	int64_t *number = map_at(&names->numbers, &name, sizeof(name));

	if (!*number) {
		database_look_up(names->look_up, name);
		*vector_push(&names->fetched) =
			(struct name){copy_text(database_text(names->look_up, 0)),
				      copy_text(database_text(names->look_up, 1))};
		*number = (int64_t)names->fetched.count;
		sqlite3_reset(names->look_up);
	}
	return names->fetched.items[*number - 1];
}
