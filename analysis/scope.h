/* What an analysis is about: the ranks and the time that the user chose, and the phases of each
 * step, which are judged apart. */
#pragma once

#include "model/events.h"
#include "model/filter.h"

enum phase {
	PHASE_WHOLE, /* all of a step that has no main loop, or is not judged by it */
	PHASE_LOOP,
	PHASE_START_UP,
	PHASE_SHUT_DOWN,
	PHASES,
};

struct main_loop {
	struct span span;   /* empty for none */
	int64_t iterations; /* of the program that has the most */
};

struct scope {
	const struct model *model;
	struct span time;
	bool *is_chosen;	 /* by rank */
	struct main_loop *loops; /* by rank; the same for all of a step */
};

/* Cuts the model's recorded times to the chosen time, so that no share or cost counts the rest.
 * `filter` may be NULL. Call scope_free() even if it fails. */
int scope_choose(struct scope *scope, struct model *model, const struct filter *filter);
void scope_free(struct scope *scope);

/* Tells of a rank's main loop. Call scope_join_loops() after the last. */
void scope_set_loop(struct scope *scope, uint32_t rank, struct main_loop loop);
void scope_join_loops(struct scope *scope);

enum phase scope_phase_at(const struct scope *scope, uint32_t rank, int64_t time);

/* Within the chosen time. */
struct span scope_span(const struct scope *scope, uint32_t rank, enum phase phase);

/* The main loop, if there is one within the chosen time. */
enum phase scope_main_phase(const struct scope *scope, uint32_t rank);

/* The part of the phase between the rank's MPI_Init and MPI_Finalize, and how much of that was
 * recorded. */
struct span scope_active(const struct scope *scope, uint32_t rank, enum phase phase);
int64_t scope_active_ns(const struct scope *scope, uint32_t rank, enum phase phase);

/* NULL for the whole. */
const char *phase_name(enum phase phase);
