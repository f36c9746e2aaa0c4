/* Tasks of one host that have chosen a leader, to do something once for all of them.
 *
 * The leader holds an abstract Unix socket, which the kernel frees however its holder ends, and
 * which costs the shared file system nothing. The others are connected to it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

struct host_group {
	int listener; /* -1 if there is none, and so no members */
	VECTOR(int) members;
};

/* Returns when the leader has gone, or the caller is to stop. */
typedef void host_follower(int leader, void *context);

/* Follows each leader in turn, and returns true once it is we who lead. Returns false if
 * `stop_descriptor` becomes readable first. */
bool host_group_lead(struct host_group *group, const char *purpose, uint64_t name,
		     int stop_descriptor, host_follower *follow, void *context);

bool host_group_has_room(const struct host_group *group);

/* Adds those who have connected to the end of `members`. */
void host_group_admit(struct host_group *group);

/* Never waits. Returns false if the other end is gone. */
bool host_group_send(int connection, const void *message, size_t size);

/* The last member takes its place. */
void host_group_drop(struct host_group *group, size_t member);

void host_group_leave(struct host_group *group);
