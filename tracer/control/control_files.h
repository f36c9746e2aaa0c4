/* The files through which a command reaches a running job, in the run's `.run/control/`:
 *
 *	order		what the job is to do. One task of each host reads it four times a second
 *	host-ID		that task's answer; it is there for as long as the host has a task
 *	stall		changes whenever a host has seen a stall
 *	busy		held by the one command that is under way
 *
 * An order is given twice. First the hosts are asked for their clocks, and then each is told the
 * instant, by its own clock, at which to act.
 *
 * Only the job's owner can enter the folder. Files are rewritten in place and opened for each
 * reading, since NFS checks a file when it is opened, but may remember for a minute that a name
 * was missing. A checksum tells a reader that it came in the middle of a write.
 */
#pragma once

#include <limits.h>

#include "base/memory.h"
#include "common/ticks.h"
#include "records.h"

#define CONTROL_ORDER "order"
#define CONTROL_HOST_PREFIX "host-"
#define CONTROL_STALL "stall"
#define CONTROL_BUSY "busy"

#define CONTROL_POLL_NS (250 * NS_PER_MS)

enum order_action {
	ACTION_NONE,
	ACTION_START,
	ACTION_STOP,
	ACTION_SNAPSHOT,
};

enum order_phase {
	PHASE_DONE,
	PHASE_ASK,
	PHASE_ACT,
};

struct order {
	uint64_t number; /* counts the run's orders from 1 */
	uint32_t action;
	uint32_t phase;
	uint32_t last_switch; /* the latest start or stop, for the tasks that come later */
	uint32_t instant_count;
};

/* These follow an order in PHASE_ACT. */
struct instant {
	uint64_t domain;
	int64_t host_ns;
};

#define UNKNOWN_LATENESS INT64_MAX

/* What became of an order, for one task or for many. */
struct outcome {
	int64_t acted; /* these three count ranks */
	int64_t had_no_need;
	int64_t held_off; /* by --delay, --duration or a limit */
	int64_t silent_tasks;
	int64_t late_ns; /* the most by which one missed the instant */
};

struct answer {
	uint64_t number; /* of the order, and its phase */
	uint64_t phase;
	uint64_t domain;
	int64_t host_ns;		 /* when the order was seen */
	struct record_clock_probe probe; /* the latest; zeros if there is none */
	struct outcome outcome;
	char host[HOST_NAME_MAX + 1];
};

void outcome_add(struct outcome *sum, const struct outcome *part);

/* Whether the folder is there, and nobody but this user can have written in it. */
bool control_folder_is_ours(const char *folder);

/* Sets errno if it fails. */
bool control_write(const char *folder, const char *name, const void *bytes, size_t size);

/* The file's content, which the caller frees; NULL unless it is whole. */
void *control_read_any(const char *folder, const char *name, size_t *size);

/* The same for content that starts with `size` bytes, which it copies. */
bool control_read(const char *folder, const char *name, void *bytes, size_t size);

void control_remove(const char *folder, const char *name);
