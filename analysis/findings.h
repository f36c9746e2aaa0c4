/* What `trace analyze` has to say. tables.sql describes the fields. */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"
#include "analysis/scope.h"

/* Ranks of one step, in order and without repeats. */
typedef VECTOR(int64_t) rank_set;

struct finding {
	char *kind;
	bool is_fault; /* a hang or an error, which comes before any mere cost */
	bool is_fatal; /* it ended a process, so the hangs of others follow from it */
	int64_t step;
	enum phase phase;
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
	char *cause_from_stack; /* the call paths around the place, if no samples show it */
	char *cause_to_stack;
	char *wait_stack;
	/* The times that would be gone without it, where its kind does not tell gains.c. */
	VECTOR(struct excess {
		struct span span;
		uint32_t rank; /* 0 for all of `ranks` */
	})
	excess;
	/* The same for pieces of GPU work, and for MPI calls less their waiting. */
	VECTOR(struct shortening {
		uint32_t event;
		float scale;
		int64_t own_ns; /* as recorded */
	})
	shortenings;
	bool is_imbalance; /* without it the work is spread over its ranks, and not gone */
	bool has_gain;
	int64_t gain_ns;
};

struct findings {
	const struct model *model;
	const struct scope *scope;
	struct frames *frames;
	double threshold_percent;
	VECTOR(struct finding) list;
	text_list limits; /* what the analysis could not see */
};

void rank_set_add(rank_set *set, int64_t rank);
bool rank_set_has(const rank_set *set, int64_t rank);
/* Adds those of "1,5,2". */
void rank_set_read(rank_set *set, const char *list);
/* These return texts that the caller frees: "1, 2, 3", "rank IN (1, 2, 3)" with BETWEEN for long
 * spans, and "ranks 1-3", with "and 40 more" if the list is long. */
char *rank_set_numbers(const rank_set *set);
char *rank_set_condition(const rank_set *set, const char *column);
char *rank_set_words(const rank_set *set);

/* As rank_set_words(), with the program's name if the run has several. */
char *findings_who(const struct findings *findings, int64_t step, const rank_set *ranks);

/* The time that a cost in this phase is a share of: the main loop's for the main loop, and else
 * all.
 */
struct span findings_base(const struct findings *findings, uint32_t rank, enum phase phase);

/* "Before the main loop, ", or "" for the loop and the whole. */
const char *findings_opening(enum phase phase);

/* The cost as a part of its base. */
double findings_percent(const struct findings *findings, const struct finding *finding);

/* "1.2 s summed over the ranks, 30% of their time in the main loop". The caller frees it. */
char *findings_cost_words(const struct findings *findings, const struct finding *finding);

/* Whether a cost is more than the noise of a healthy run. */
bool findings_matter(const struct findings *findings, const struct finding *finding);

/* Takes over what the finding holds, unless it is about other ranks or times than the chosen. */
void findings_add(struct findings *findings, struct finding *finding);

/* The first finding of this kind that has the rank among its `ranks`, or NULL. */
const struct finding *findings_about(const struct findings *findings, const char *kind,
				     int64_t step, int64_t rank);

/* The program's own frame from which a call was made; NULL if it has no call path. */
const struct stack_frame *findings_caller(const struct findings *findings, uint32_t event);

/* Where a call was made, as " at file:line" or " in FUNCTION", if the report knows; else "". The
 * caller frees it. */
char *findings_site(const struct findings *findings, uint32_t event);

/* As in the view `stacks`; NULL if there is no such stack. The caller frees it. */
char *findings_stack(const struct findings *findings, int64_t stack_id);

void findings_sort(struct findings *findings);
void finding_take_place(struct finding *finding, const struct stack_frame *frame, int64_t line);
/* Takes the first place of a profile of `whole_ns`, if it has much of that. Returns a sentence on
 * it after a space, or else "", which the caller frees. */
char *finding_take_main_place(struct finding *finding, const struct profile *profile,
			      int64_t whole_ns);

/* Takes the place where the first of the causing ranks was last seen. Returns as the last does. */
char *finding_take_last_place(struct finding *finding, const struct findings *findings,
			      int64_t step);

void finding_free(struct finding *finding);
void findings_free(struct findings *findings);
