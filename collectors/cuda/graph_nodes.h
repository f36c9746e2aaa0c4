/* The nodes of graphs that an operation, such as a collective of NCCL's, was captured into. A
 * replay has no call of that operation, so only the node ties its kernel to it. Any thread may call
 * these. */
#pragma once

#include "collectors/cuda/libraries.h"
#include "common/record.h"

/* Does nothing if `operation` is 0. */
void graph_nodes_add(const CUpti_GraphData *created, event_ref operation);

/* Making a graph executable clones its nodes. */
void graph_nodes_add_clone(const CUpti_GraphData *cloned);

struct node_run {
	event_ref operation; /* 0 if the node has none */
	int64_t earlier_runs;
};

/* Counts one run of a node, whether that is recorded or not. */
struct node_run graph_nodes_run(uint64_t node_id);
