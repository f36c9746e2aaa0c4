/* Sums the waits by kind, cause and victim, and makes findings of the largest sums. */
#include <string.h>

#include "analysis/causes.h"
#include "analysis/delays.h"
#include "analysis/finders.h"
#include "analysis/rank_waits.h"
#include "base/map.h"

enum {
	MAX_DELAYS = 10,
	/* A rank is named with the worst cause if it caused 1/4 as much, and with the worst victim
	 * if it lost 1/20 as much. */
	CAUSE_RATIO = 4,
	VICTIM_RATIO = 20,
	/* And as a cause too if its lead over the worst one is under 1/10 of that victim's loss. */
	LEAD_RATIO = 10,
	/* When another program waits, the finding is about the slow program as a whole. */
	COUPLED_CAUSE_RATIO = 50,
};

/* What one rank cost another. */
struct debt {
	struct debt_key {
		uint32_t kind;
		uint32_t cause;
		uint32_t victim;
	} key;
	int64_t cost_ns;
	int64_t passed_on_ns;
	int64_t last_end;
	struct example {
		const struct wait *wait;
		int64_t share_ns;
		bool is_direct;
	} worst;
	bool is_told;
};

struct ledger {
	struct analysis *analysis;
	struct rank_waits *rank_waits;
	struct map numbers; /* from 1 */
	VECTOR(struct debt) debts;
	int64_t (*caused_ns)[WAIT_KINDS]; /* by rank, of what is not yet told */
};

/* A wait for the cause itself shows the claim better than a longer one for a third rank. */
static void keep_better(struct example *kept, struct example other)
{
	if (other.share_ns && (order_of(other.is_direct, kept->is_direct)
				       ?: order_of(other.share_ns, kept->share_ns)) > 0)
		*kept = other;
}

static void charge(void *state, const struct wait *wait, uint32_t cause_thread, int64_t share_ns)
{
	struct ledger *ledger = state;
	const struct model *model = &ledger->analysis->model;
	struct debt_key key = {wait->kind, model->threads.items[cause_thread].rank,
			       model_thread(model, wait->event)->rank};
	int64_t *number = map_at(&ledger->numbers, &key, sizeof(key));

	if (!*number) {
		*vector_push(&ledger->debts) = (struct debt){.key = key};
		*number = (int64_t)ledger->debts.count;
	}

	struct debt *debt = &ledger->debts.items[*number - 1];

	share_ns = rank_waits_cost_ns(ledger->rank_waits, wait, share_ns);
	debt->cost_ns += share_ns;
	ledger->caused_ns[key.cause][key.kind] += share_ns;
	if (cause_thread != wait->late_thread)
		debt->passed_on_ns += share_ns;
	debt->last_end = wait_end(wait);
	keep_better(&debt->worst,
		    (struct example){wait, share_ns, cause_thread == wait->late_thread});
}

static bool belongs(const struct debt *debt, const struct delay *delay)
{
	return !debt->is_told && debt->key.kind == delay->kind && delay->is_cause[debt->key.cause];
}

static void sum_losses(const struct ledger *ledger, struct delay *delay)
{
	memset(delay->lost_ns, 0, ledger->analysis->model.ranks.count * sizeof(*delay->lost_ns));
	vector_for_each(debt, &ledger->debts) {
		if (!belongs(debt, delay))
			continue;
		delay->lost_ns[debt->key.victim] += debt->cost_ns;
		if (delay->lost_ns[debt->key.victim] > delay->lost_ns[delay->victim])
			delay->victim = debt->key.victim;
	}
}

/* Where several ranks are about as slow, whichever came last got the blame. They are one cause. */
static void choose_causes(const struct ledger *ledger, struct delay *delay)
{
	const struct analysis *analysis = ledger->analysis;
	const struct model *model = &analysis->model;
	const struct rank *ranks = model->ranks.items;
	int64_t worst = ledger->caused_ns[delay->cause][delay->kind];
	int64_t useful = analysis->useful_ns[delay->cause];

	delay->is_cause[delay->cause] = true;
	sum_losses(ledger, delay);

	int64_t slack = delay->lost_ns[delay->victim] / LEAD_RATIO;
	bool is_coupled = strcmp(ranks[delay->victim].program, ranks[delay->cause].program) != 0;
	int64_t enough = worst / (is_coupled ? COUPLED_CAUSE_RATIO : CAUSE_RATIO);

	for (uint32_t rank = 1; rank < model->ranks.count; rank++) {
		int64_t lead = useful - analysis->useful_ns[rank];
		bool is_as_slow = delay->kind == WAIT_COLLECTIVE && llabs(lead) < slack &&
				  delay->lost_ns[rank] < slack;

		if (ranks[rank].step == ranks[delay->cause].step &&
		    strcmp(ranks[rank].program, ranks[delay->cause].program) == 0)
			delay->is_cause[rank] |=
				is_as_slow || ledger->caused_ns[rank][delay->kind] > enough;
	}
	sum_losses(ledger, delay);
}

static void settle_debts(struct ledger *ledger, struct delay *delay, struct finding *finding)
{
	const struct rank *ranks = ledger->analysis->model.ranks.items;
	struct example worst = {0};

	finding->step = ranks[delay->victim].step;
	vector_for_each(debt, &ledger->debts) {
		const struct debt_key *key = &debt->key;

		if (!belongs(debt, delay) || ranks[key->victim].step != finding->step)
			continue;
		debt->is_told = true;
		ledger->caused_ns[key->cause][key->kind] -= debt->cost_ns;
		if (delay->lost_ns[key->victim] < delay->lost_ns[delay->victim] / VICTIM_RATIO)
			continue;
		rank_set_add(&finding->ranks, ranks[key->victim].number);
		finding->cost_ns += debt->cost_ns;
		delay->passed_on_ns += debt->passed_on_ns;
		delay->last_end = most(delay->last_end, debt->last_end);
		keep_better(&worst, debt->worst);
	}
	delay->worst = worst.wait;
	for (uint32_t rank = 1; rank < ledger->analysis->model.ranks.count; rank++)
		if (delay->is_cause[rank])
			rank_set_add(&finding->cause_ranks, ranks[rank].number);
}

/* Returns false if nothing is left to tell. */
static bool tell_worst(struct ledger *ledger)
{
	struct analysis *analysis = ledger->analysis;
	size_t ranks = analysis->model.ranks.count;
	AUTO_FREE bool *is_cause = allocate(ranks, sizeof(*is_cause));
	AUTO_FREE int64_t *lost_ns = allocate(ranks, sizeof(*lost_ns));
	struct delay delay = {.is_cause = is_cause, .lost_ns = lost_ns, .last_end = ALL_TIME.start};
	struct finding finding = {0};
	int64_t worst = 0;

	/* Index 0 is the tracer, whose stalls checks.sql tells of. */
	for (uint32_t rank = 1; rank < ranks; rank++) {
		for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++) {
			if (ledger->caused_ns[rank][kind] > worst) {
				worst = ledger->caused_ns[rank][kind];
				delay.cause = rank;
				delay.kind = kind;
			}
		}
	}
	if (!worst)
		return false;
	choose_causes(ledger, &delay);
	settle_debts(ledger, &delay, &finding);
	if (delay.worst && findings_matter(&analysis->findings, &finding)) {
		delay_word(analysis, &delay, &finding);
		findings_add(&analysis->findings, &finding);
	}
	finding_free(&finding);
	return true;
}

static void sum_couplings(struct ledger *ledger)
{
	struct analysis *analysis = ledger->analysis;
	const struct rank *ranks = analysis->model.ranks.items;

	vector_for_each(debt, &ledger->debts) {
		const char *program = ranks[debt->key.victim].program;
		const char *cause = ranks[debt->key.cause].program;
		struct coupling *found = NULL;

		if (!debt->key.cause || strcmp(program, cause) == 0)
			continue;
		vector_for_each(each, &analysis->couplings)
			if (strcmp(each->program, program) == 0 &&
			    strcmp(each->cause_program, cause) == 0)
				found = each;
		if (!found) {
			found = vector_push(&analysis->couplings);
			*found = (struct coupling){program, cause, 0};
		}
		found->wait_ns += debt->cost_ns;
	}
}

void find_delays(struct analysis *analysis)
{
	struct ledger ledger = {.analysis = analysis};

	ledger.caused_ns = allocate(analysis->model.ranks.count, sizeof(*ledger.caused_ns));
	ledger.rank_waits = rank_waits_new(&analysis->model, &analysis->waits);
	causes_visit(&analysis->model, &analysis->waits, charge, &ledger);
	rank_waits_free(ledger.rank_waits);
	sum_couplings(&ledger);
	for (int told = 0; told < MAX_DELAYS && tell_worst(&ledger);)
		told++;
	map_clear(&ledger.numbers);
	free(ledger.debts.items);
	free(ledger.caused_ns);
}
