/* What `trace analyze` has to say. tables.sql describes the fields. */
#pragma once

#include <stdio.h>

#include "model/events.h"

/* Ranks of one step, in order and without repeats. */
typedef VECTOR(int64_t) rank_set;

struct finding {
	char *kind;
	bool is_fault; /* a hang or an error, which comes before any mere cost */
	bool is_fatal; /* it ended a process, so the hangs of others follow from it */
	int64_t step;
	rank_set ranks;
	rank_set cause_ranks;
	int64_t cost_ns;
	int64_t base_ns; /* what the cost is a share of; 0 for the recorded time of `ranks` */
	struct span worst;
	int64_t event_id;
	char *text;
	char *advice;
	char *query;
	/* NULL or 0 where they are not known. */
	const char *cause;
	char *cause_function;
	char *cause_file;
	int64_t cause_line;
};

struct findings {
	const struct model *model;
	double threshold_percent;
	VECTOR(struct finding) list;
	text_list limits; /* what the analysis could not see */
};

void rank_set_add(rank_set *set, int64_t rank);
/* Adds those of "1,5,2". */
void rank_set_read(rank_set *set, const char *list);
/* These return texts that the caller frees: "1, 2, 3", "rank IN (1, 2, 3)" with BETWEEN for long
 * spans, and "ranks 1-3". */
char *rank_set_numbers(const rank_set *set);
char *rank_set_condition(const rank_set *set, const char *column);
char *rank_set_words(const rank_set *set);

/* As rank_set_words(), with the program's name if the run has several. */
char *findings_who(const struct findings *findings, int64_t step, const rank_set *ranks);

/* The cost as a part of its base. */
double findings_percent(const struct findings *findings, const struct finding *finding);

/* Whether a cost is more than the noise of a healthy run. */
bool findings_matter(const struct findings *findings, const struct finding *finding);

/* Takes over what the finding holds. */
void findings_add(struct findings *findings, struct finding *finding);

/* Where a call was made, as " at file:line", if the report knows; else "". The caller frees it. */
char *findings_site(const struct findings *findings, uint32_t event);

void findings_sort(struct findings *findings);
void finding_free(struct finding *finding);
void findings_free(struct findings *findings);
