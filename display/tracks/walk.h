/* Goes through a track's events as properly nested calls, which is what every timeline format
 * wants.
 *
 * Events that overlap without nesting are put on separate subtracks of the track. Within a
 * subtrack, the calls of `enter` and `leave` are in the order of their times.
 */
#pragma once

#include "display/tracks/tracks.h"

struct walked_event {
	int64_t event_id;
	int64_t name_id; /* the one that it is shown under */
	enum role role;
	int64_t start;
	int64_t end; /* without `has_ended`, as model_event_end() says */
	int64_t count;
	bool has_ended;
	int subtrack;
	int depth;
};

/* Both return 0, or -1 to end the walk. `leave` may be NULL. */
struct walker {
	int (*enter)(void *context, const struct walked_event *event);
	int (*leave)(void *context, const struct walked_event *event);
	void *context;
	bool keeps_open; /* an event that never ended holds all later ones of its subtrack */
};

/* Walks the events that overlap the excerpt, and advances the progress line by one for each. */
int track_walk(const struct tracks *tracks, const struct track *track, struct walker walker);

/* Whether an event with these times is within the excerpt's span. */
bool excerpt_has(const struct excerpt *excerpt, int64_t start, int64_t end);
