/* What an MPI call waits for in a replay, and how long it then takes.
 *
 * Once all that a call waits for has begun, the rest of its time is its transfer. Calls of one name
 * and about one size form a class, and in a replay each takes the mean time of its class. A rare
 * call that took far longer waited for something that the record does not show. It is given the
 * usual time too, which is why a replay with nothing changed can differ from the run.
 */
#pragma once

#include "analysis/replay/lanes.h"

/* The calls that one need waits for. */
struct awaited {
	uint32_t call;
	uint32_t straggler : 31; /* a member of a collective that the call was only seen to wait for
				  */
	uint32_t is_all_members : 1; /* of the need's meeting; `call` is then the last of them */
};

struct transfer_class {
	double ns;
	double bytes;
	int64_t count;
	uint32_t name;
	uint8_t latencies; /* how many of them it takes */
	bool is_collective;
	bool was_held;	  /* what it waited for began after it did */
	bool is_remote;	  /* between hosts */
	uint16_t shorter; /* for a class of long calls, that of the same calls when short */
};

struct transfers {
	const struct lanes *lanes;
	const struct needs *needs;
	VECTOR(struct transfer_class) classes; /* by a lane's `steps` */
	int64_t rendezvous_bytes;	       /* a send of so many waits for its receive */
};

/* Marks the MPI calls among the lanes' steps. */
void transfers_find(struct transfers *transfers, struct lanes *lanes, const struct needs *needs);
void transfers_free(struct transfers *transfers);

/* On an ideal network, where only the flow of data holds a call up. */
struct awaited need_awaits_data(const struct model *model, const struct needs *needs,
				uint32_t event, const struct need *need);

/* On a real one. */
struct awaited need_awaits(const struct transfers *transfers, uint32_t event,
			   const struct need *need);

/* A call ends `own_ns` after it began, or `delay_ns` after the last that it waits for did. */
struct transfer_time {
	int64_t own_ns;
	int64_t delay_ns;
};

/* 0 for what stays as it was. */
struct network {
	bool has_latency;
	int64_t latency_ns;
	double bytes_per_ns;
};

/* By class. It changes the transfers between hosts, or all if there are none. The caller frees
 * them.
 */
struct transfer_time *transfers_time(const struct transfers *transfers, struct network network);

/* The latency that the run's small messages had; 0 if it has none. */
int64_t transfers_latency_ns(const struct transfers *transfers);
bool transfers_cross_hosts(const struct transfers *transfers);
