/* Reads all events with several threads, straight from the report's pages, which takes a fraction
 * of the time of model_scan(). The events are not counted. */
#pragma once

#include "model/model.h"

/* Each thread has a state of its own. It is shown runs of events in the order of their ids, and the
 * runs in no order. */
struct parallel_visitor {
	void *(*begin_run)(void *context);
	event_visitor *visit;
	void (*end_run)(void *state); /* one thread at a time */
	void *context;
};

/* The report must be the `main` file of the model's connection. */
int model_scan_in_parallel(const struct model *model, const struct parallel_visitor *visitor);
