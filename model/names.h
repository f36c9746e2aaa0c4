/* A report's names, by name_id, at 5 bytes each: a text is fetched only when it is asked for. Name
 * 0 means none, and stands for every id that the report lacks. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "common/roles.h"
#include "report/store/database.h"

struct name {
	char *source;
	char *text;
};

struct names {
	size_t count;
	uint8_t *roles;
	/* The one id that stands for all that differ only in a label: a colour, a category, or the
	 * kernel of a launch. Sums by name go by it. Ranges of two domains stay apart. */
	uint32_t *shown;
	bool has_role[ROLE_COUNT];

	sqlite3_stmt *look_up;
	struct map numbers; /* in `fetched`, by name_id; from 1 */
	VECTOR(struct name) fetched;
};

/* Call names_free() even if it fails. */
int names_load(struct names *names, sqlite3 *db);
void names_free(struct names *names);

/* The texts last as long as `names`, and are NULL for name 0. Only one thread may call this. */
struct name names_fetch(struct names *names, uint32_t name);

static inline uint32_t names_index(const struct names *names, int64_t name_id)
{
	return (uint64_t)name_id < names->count ? (uint32_t)name_id : 0;
}
