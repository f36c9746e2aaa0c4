/* Simulated hosts in simulated time. Each is a coroutine, and no packet leaves the process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#include "tests/workloads/clock/replace.h"

struct datagram;

struct host {
	int number;
	int64_t start_ns; /* true times */
	int64_t end_ns;
	bool is_killed; /* at its end, so that it tidies nothing up */
	int64_t offset_ns;
	int64_t drift_ppm;
	int64_t sent_packets;
	int64_t dropped_packets; /* that found its buffer full */
	int64_t file_operations;
	int64_t finished_ns;

	/* The world's own. */
	ucontext_t context;
	int64_t now_ns;
	int64_t wake_ns;
	bool wakes_for_datagram;
	struct datagram *first_waiting;
	struct datagram *last_waiting;
	int waiting;
};

extern struct host *running_host;

/* From 0 to below `limit`; seeded by srandom(). */
int64_t world_draw(int64_t limit);

/* Runs `life` on each host, from its start. */
void world_run(struct host *hosts, int count, void (*life)(void));

/* The running host waits its turn at the one metadata server. */
void world_use_file_server(void);
