/* The files in which the viewer keeps what it has worked out about a report. They are private to
 * the user, can be deleted at any time, and are named after the report's identity, so a stale one
 * is never read. */
#pragma once

#include <stdbool.h>

#include "report/store/database.h"

struct cache {
	char *report; /* these are paths */
	char *index;
	char *analysis;
};

/* `folder` is NULL for the user's usual one. Also deletes files that have long been unused. */
int cache_open(struct cache *cache, sqlite3 *report, const char *folder);

/* These do nothing if the file is there and sound. */
int cache_make_index(const struct cache *cache);
int cache_make_analysis(const struct cache *cache);

bool cache_has_index(const struct cache *cache);
bool cache_has_analysis(const struct cache *cache);

/* A connection that reads the index as `main` and the report as `report`. */
sqlite3 *cache_connect(const struct cache *cache);
int cache_attach_analysis(const struct cache *cache, sqlite3 *db);
