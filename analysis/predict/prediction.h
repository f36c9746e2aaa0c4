/* How long a run would take after some changes. docs/predict.md explains the method. */
#pragma once

#include <stdio.h>

#include "analysis/predict/speed_up.h"
#include "analysis/predict/split.h"

struct wishes {
	speed_up_list speed_ups;
	bool wants_balance;
	struct network network;
	const char *split; /* PROGRAM=N,... */
	bool wants_best_split;
	VECTOR(const char *) other_runs; /* of the same job, with other splits */
};

/* A report, ready for predictions. */
struct opened_run {
	struct reading reading;
	struct model model;
	struct needs needs;
	struct iterations iterations; /* only for a split */
	struct subject subject;
};

/* It must stay where it is. */
struct prediction {
	struct opened_run run;
	int64_t predicted_ns;
	int64_t low_ns;
	int64_t high_ns;
	text_list assumptions;
	struct split split; /* all zeros unless one was asked for */
	bool is_best_split;
};

/* Call prediction_free() even if it fails. */
int prediction_make(struct prediction *prediction, const char *report, const struct wishes *wishes);
void prediction_free(struct prediction *prediction);

void prediction_print_text(FILE *file, const struct prediction *prediction);
void prediction_print_json(FILE *file, const struct prediction *prediction);
