/* Gives a running job an order, from any host that shares its folder. */
#pragma once

#include "tracer/control/control_files.h"

struct commander {
	char *folder;
	const char *name; /* the run's, as the user gave it */
	bool holds_turn;
	struct order order;

	/* What came of the order. */
	struct outcome outcome;
	int hosts;	  /* that have ranks, and answered */
	int clock_groups; /* more than 1 if probes do not link all hosts */
	text_list silent_hosts;
};

/* Returns once the instant has passed. commander_finish() must follow, even if this fails. */
int commander_order(struct commander *commander, const char *run_folder, const char *name,
		    enum order_action action);

/* For a command that goes on for long: tells any next one that it still has its turn. */
void commander_keep_turn(const struct commander *commander);

void commander_finish(struct commander *commander);
