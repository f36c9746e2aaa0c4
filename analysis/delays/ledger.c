#include "analysis/delays/ledger.h"

#include "analysis/causes.h"
#include "analysis/rank_waits.h"
#include "base/map.h"

enum {
	/* What a call takes beyond this after its wait is the transfer of data. */
	MAX_LATENCY_NS = 20 * 1000,
};

struct summing {
	const struct analysis *analysis;
	struct rank_waits *rank_waits;
	struct map numbers; /* from 1 */
	struct ledger ledger;
};

void example_keep_better(struct example *kept, struct example other)
{
	if (other.share_ns && (order_of(other.is_direct, kept->is_direct)
				       ?: order_of(other.share_ns, kept->share_ns)) > 0)
		*kept = other;
}

static struct debt *debt_of(struct summing *in, const struct wait *wait, struct share share)
{
	const struct model *model = &in->analysis->model;
	uint32_t victim = model_thread(model, wait->event)->rank;
	struct debt_key key = {model->threads.items[share.cause_thread].rank, victim,
			       scope_phase_at(&in->analysis->scope, victim,
					      wait->start + wait_length_ns(wait) / 2),
			       wait->kind, DEBT_LATE};

	if (share.is_for_transfer) {
		key.class = wait->kind == WAIT_LATE_PROGRESS ? DEBT_STUCK : DEBT_ECHO;
		key.kind = WAIT_LATE_PROGRESS;
	} else if (key.cause == victim) {
		/* It goes back to another of its own threads, so the two ranks take turns. */
		key.cause = model->threads.items[wait->late_thread].rank;
	}

	int64_t *number = map_at(&in->numbers, &key, sizeof(key));

	if (!*number) {
		*vector_push(&in->ledger.debts) = (struct debt){.key = key};
		*number = (int64_t)in->ledger.debts.count;
	}
	return &in->ledger.debts.items[*number - 1];
}

static void charge(void *state, const struct wait *wait, struct share share)
{
	struct summing *in = state;
	int64_t ns = rank_waits_cost_ns(in->rank_waits, wait, share.ns);
	bool is_direct = share.cause_thread == wait->late_thread;

	if (!ns)
		return;

	struct debt *debt = debt_of(in, wait, share);
	int64_t latency_ns = in->analysis->model.events[wait->event].end - wait_end(wait);

	debt->cost_ns += ns;
	if (latency_ns <= MAX_LATENCY_NS && debt->key.class == DEBT_LATE &&
	    2 * ns > wait_length_ns(wait))
		debt->latency_ns += latency_ns;
	debt->passed_on_ns += is_direct ? 0 : ns;
	debt->last_end = wait_end(wait);
	example_keep_better(&debt->worst, (struct example){wait, ns, is_direct});
	in->ledger.waited_ns[debt->key.victim][debt->key.phase] += ns;
}

static int64_t outside_mpi_ns(const struct analysis *analysis, uint32_t rank, enum phase phase)
{
	const struct model *model = &analysis->model;
	const struct rank *own = &model->ranks.items[rank];
	struct span span = scope_active(&analysis->scope, rank, phase);
	int64_t ns = span_set_ns(&own->recorded, span);
	size_t first = model_events_before(model, own->main_thread, span.start);
	size_t end = model_events_before(model, own->main_thread, span.end);

	/* One call may have begun before. */
	for (size_t position = first - (first > 0); position < end; position++) {
		uint32_t event = thread_event(&model->threads.items[own->main_thread], position);
		struct span call = {model->events[event].start, model->events[event].end};

		if (model_is_mpi(model, event)) {
			ns -= span_set_ns(&own->recorded, span_common(span, call));
			span.start = most(span.start, call.end);
		}
	}
	return ns;
}

/* The loop has nearly all events, so its time is taken as the rest. */
static void split_useful_time(const struct analysis *analysis, uint32_t rank, int64_t *by_phase)
{
	span_set waits = waits_of_kernels(&analysis->waits, &analysis->model,
					  analysis->model.ranks.items[rank].main_thread);

	by_phase[PHASE_WHOLE] = by_phase[PHASE_LOOP] = analysis->useful_ns[rank];
	for (enum phase phase = PHASE_START_UP;
	     analysis->scope.loops[rank].iterations && phase <= PHASE_SHUT_DOWN; phase++) {
		by_phase[phase] = outside_mpi_ns(analysis, rank, phase);
		by_phase[PHASE_LOOP] -= by_phase[phase];
	}
	for (enum phase phase = 0; waits.count && phase < PHASES; phase++)
		by_phase[phase] -= span_set_ns(&waits, scope_active(&analysis->scope, rank, phase));
	free(waits.items);
}

struct ledger ledger_sum(struct analysis *analysis)
{
	struct summing in = {.analysis = analysis,
			     .rank_waits = rank_waits_new(&analysis->model, &analysis->waits)};

	in.ledger.waited_ns = allocate(analysis->model.ranks.count, sizeof(*in.ledger.waited_ns));
	in.ledger.outside_ns = allocate(analysis->model.ranks.count, sizeof(*in.ledger.outside_ns));
	for (uint32_t rank = 1; rank < analysis->model.ranks.count; rank++)
		split_useful_time(analysis, rank, in.ledger.outside_ns[rank]);
	causes_visit(&analysis->model, &analysis->waits, charge, &in);
	rank_waits_free(in.rank_waits);
	map_clear(&in.numbers);
	return in.ledger;
}

int64_t ledger_gap_ns(const struct ledger *ledger, enum phase phase, uint32_t slow, uint32_t fast)
{
	return most(0, most(ledger->outside_ns[slow][phase] - ledger->outside_ns[fast][phase],
			    ledger->waited_ns[fast][phase] - ledger->waited_ns[slow][phase]));
}

void ledger_free(struct ledger *ledger)
{
	free(ledger->debts.items);
	free(ledger->waited_ns);
	free(ledger->outside_ns);
}
