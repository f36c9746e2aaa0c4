/* Which code a process has at which addresses. */
#pragma once

#include "base/memory.h"
#include "tracer/symbols/objects.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct object *object;
};

struct space {
	pid_t pid;
	VECTOR(struct mapping) mappings; /* sorted, and without overlaps */
	struct unwinder *unwinder;	 /* what is known of the code in these, or NULL */
	int64_t read_ns;		 /* when /proc was last read, and how long that took */
	int64_t read_cost_ns;
};

/* Adds executable memory, in place of what was there. The process had it at `wall_ns`. */
void space_map_file(struct space *space, struct mapped_file file, int64_t wall_ns);

/* Takes all mappings from /proc, unless the process is gone. Returns whether it did. */
bool space_read(struct space *space);

/* Whether reading again would stay within a hundredth of the time. */
bool space_may_read(const struct space *space);

/* The place has no object if nothing is mapped there. */
struct place space_find(const struct space *space, uint64_t address);

/* The same for data, as a place in the object whose code comes last before it. */
struct place space_find_below(const struct space *space, uint64_t address);

void space_clear(struct space *space);
