/* Makes a finding of each cause of waits, the costliest first.
 *
 * A slow rank costs another what that one waited because of it, but no more than the gap between
 * the two: only so much is due to a difference in their work. A transfer
 * that stood still counts in full. What is then left are waits that go both ways, because the ranks
 * take turns or because their speeds vary. They are one finding for a phase. */
#include <math.h>
#include <string.h>

#include "analysis/delays/delay.h"
#include "analysis/delays/extra_work.h"
#include "analysis/delays/ledger.h"
#include "analysis/finders.h"

enum {
	MAX_DELAYS = 10,
	/* A rank is named with the worst cause if it caused 1/4 as much, and with the worst victim
	 * if it lost 1/20 as much. */
	CAUSE_RATIO = 4,
	VICTIM_RATIO = 20,
	/* And as a cause too if the worst one's lead is under 1/10 of that victim's loss. */
	LEAD_RATIO = 10,
	/* When another program waits, the finding is about the slow program as a whole. */
	COUPLED_CAUSE_RATIO = 50,
	/* Up to so many slow ranks are told apart if they are slow in different places. */
	MAX_COMPARED = 8,
	/* Chance alone makes ranks wait for each other, so without a known cause that must cost
	 * three times the threshold. */
	MUTUAL_FACTOR = 3,
};

struct telling {
	struct analysis *analysis;
	const struct rank *ranks;
	uint32_t rank_count;
	struct ledger ledger;
	struct delay delay;
	int64_t (*caused_ns)[PHASES]; /* by rank, of what is not yet told */
	int64_t *owed_ns; /* by victim: the debts to it that the delay has, unless stuck */
	int64_t *paid_ns; /* how much of those is in its loss */
};

/* Stalls of the tracer have a finding of their own. */
static bool is_open(const struct telling *in, const struct debt *debt)
{
	if (!debt->key.cause || debt->key.cause == debt->key.victim)
		return false;
	return in->delay.is_mutual ? debt->key.class == DEBT_LATE : !debt->is_told;
}

/* Starts on the rank and phase with the largest debts. Returns false if none is left. */
static bool choose_worst(struct telling *in, bool is_mutual)
{
	struct delay *delay = &in->delay;

	*delay = (struct delay){.is_mutual = is_mutual,
				.is_cause =
					memset(delay->is_cause, 0, in->rank_count * sizeof(bool)),
				.lost_ns = delay->lost_ns,
				.last_end = ALL_TIME.start};
	memset(in->caused_ns, 0, in->rank_count * sizeof(*in->caused_ns));
	vector_for_each(debt, &in->ledger.debts) {
		const struct debt_key *key = &debt->key;
		int64_t *caused_ns = &in->caused_ns[key->cause][key->phase];

		if (!is_open(in, debt))
			continue;
		*caused_ns +=
			is_mutual || key->class == DEBT_STUCK
				? debt->cost_ns
				: least(debt->cost_ns, ledger_gap_ns(&in->ledger, key->phase,
								     key->cause, key->victim));
		if (*caused_ns > in->caused_ns[delay->cause][delay->phase]) {
			delay->cause = key->cause;
			delay->phase = key->phase;
		}
	}
	delay->is_cause[delay->cause] = true;
	return delay->cause;
}

static bool belongs(const struct telling *in, const struct debt *debt)
{
	const struct delay *delay = &in->delay;

	return is_open(in, debt) && debt->key.phase == delay->phase &&
	       delay->is_cause[debt->key.cause] &&
	       (!delay->victim ||
		in->ranks[debt->key.victim].step == in->ranks[delay->victim].step);
}

static int64_t owed_by(const struct telling *in, const struct debt *debt)
{
	return debt->cost_ns + (in->delay.is_mutual ? 0 : debt->latency_ns);
}

static void sum_losses(struct telling *in)
{
	struct delay *delay = &in->delay;

	memset(delay->lost_ns, 0, in->rank_count * sizeof(*delay->lost_ns));
	memset(delay->kind_ns, 0, sizeof(delay->kind_ns));
	memset(in->owed_ns, 0, in->rank_count * sizeof(*in->owed_ns));
	vector_for_each(debt, &in->ledger.debts) {
		if (!belongs(in, debt))
			continue;
		(debt->key.class == DEBT_STUCK ? delay->lost_ns : in->owed_ns)[debt->key.victim] +=
			owed_by(in, debt);
		delay->kind_ns[debt->key.kind] += debt->cost_ns;
		delay->last_end = most(delay->last_end, debt->last_end);
	}
	for (uint32_t rank = 1; rank < in->rank_count; rank++) {
		in->paid_ns[rank] =
			delay->is_mutual
				? in->owed_ns[rank]
				: least(in->owed_ns[rank], ledger_gap_ns(&in->ledger, delay->phase,
									 delay->cause, rank));
		delay->lost_ns[rank] += in->paid_ns[rank];
	}
	for (uint32_t rank = 1; rank < in->rank_count; rank++)
		if (delay->lost_ns[rank] > delay->lost_ns[delay->victim])
			delay->victim = rank;
}

/* Where several ranks are about as slow, whichever came last got the blame. They are one cause. */
static bool is_also_cause(const struct telling *in, uint32_t rank)
{
	const struct delay *delay = &in->delay;
	int64_t lead_ns = in->ledger.outside_ns[delay->cause][delay->phase] -
			  in->ledger.outside_ns[rank][delay->phase];
	int64_t slack = delay->lost_ns[delay->victim] / LEAD_RATIO;
	bool is_coupled = !model_same_program(&in->analysis->model, delay->cause, delay->victim);

	if (delay->is_mutual)
		return in->ranks[rank].step == in->ranks[delay->cause].step &&
		       in->caused_ns[rank][delay->phase];
	if (!model_same_program(&in->analysis->model, delay->cause, rank))
		return false;
	if (in->caused_ns[rank][delay->phase] >
	    in->caused_ns[delay->cause][delay->phase] /
		    (is_coupled ? COUPLED_CAUSE_RATIO : CAUSE_RATIO))
		return true;
	return (is_coupled || delay->kind_ns[WAIT_COLLECTIVE] > slack) && llabs(lead_ns) < slack &&
	       delay->lost_ns[rank] < slack;
}

static void part_other_causes(struct telling *in)
{
	const struct delay *delay = &in->delay;
	struct span span = delay_span(in->analysis, delay);
	struct extra_work worst =
		extra_work_of_pair(in->analysis, delay->cause, delay->victim, span);

	for (uint32_t rank = 1; rank < in->rank_count; rank++) {
		if (!delay->is_cause[rank] || rank == delay->cause || rank == delay->victim)
			continue;

		struct extra_work own = extra_work_of_pair(in->analysis, rank, delay->victim, span);

		delay->is_cause[rank] = !extra_work_differs(&worst, &own);
		extra_work_free(&own);
	}
	extra_work_free(&worst);
}

static void choose_causes(struct telling *in)
{
	struct delay *delay = &in->delay;
	int count = 0;

	sum_losses(in);
	for (uint32_t rank = 1; rank < in->rank_count; rank++) {
		delay->is_cause[rank] |= is_also_cause(in, rank);
		count += delay->is_cause[rank];
	}
	if (!delay->is_mutual && count > 1 && count <= MAX_COMPARED)
		part_other_causes(in);
	sum_losses(in);
}

/* One of the slow ranks that also lost much to the slowest counts as its victim. */
static void name_ranks(struct telling *in, struct finding *finding)
{
	struct delay *delay = &in->delay;
	int64_t worst_loss = delay->lost_ns[delay->victim];
	int64_t worst_debt = in->caused_ns[delay->cause][delay->phase];

	for (uint32_t rank = 1; rank < in->rank_count; rank++) {
		bool is_cause = delay->is_cause[rank] && !delay->is_mutual;

		if (delay->lost_ns[rank] <= worst_loss / (is_cause ? CAUSE_RATIO : VICTIM_RATIO))
			delay->lost_ns[rank] = 0;
		else
			rank_set_add(&finding->ranks, in->ranks[rank].number);
		if (is_cause && !delay->lost_ns[rank])
			in->paid_ns[rank] = 0;
		finding->cost_ns += delay->lost_ns[rank];
		if (delay->is_mutual ? delay->is_cause[rank] && in->caused_ns[rank][delay->phase] >
									worst_debt / CAUSE_RATIO
				     : is_cause && in->paid_ns[rank] <= worst_loss / CAUSE_RATIO)
			rank_set_add(&finding->cause_ranks, in->ranks[rank].number);
	}
}

/* Takes the losses off the debts, and learns from those what the waits were like. */
static void settle_debts(struct telling *in, const struct finding *finding)
{
	struct delay *delay = &in->delay;
	struct example worst[WAIT_KINDS] = {0};

	memset(delay->kind_ns, 0, sizeof(delay->kind_ns));
	vector_for_each(debt, &in->ledger.debts) {
		const struct debt_key *key = &debt->key;

		if (!belongs(in, debt))
			continue;

		double part = key->class == DEBT_STUCK
				      ? 1
				      : (double)in->paid_ns[key->victim] /
						(double)most(in->owed_ns[key->victim], 1);
		int64_t ns = llround(part * (double)owed_by(in, debt));
		int64_t passed_on_ns = llround(part * (double)debt->passed_on_ns);
		struct example example = debt->worst;

		debt->is_told = true;
		debt->cost_ns -= least(ns, debt->cost_ns);
		debt->passed_on_ns -= passed_on_ns;
		if (!delay->lost_ns[key->victim])
			continue;
		delay->kind_ns[key->kind] += ns;
		delay->passed_on_ns += passed_on_ns;
		example.is_direct &=
			key->class != DEBT_ECHO &&
			rank_set_has(&finding->cause_ranks, in->ranks[key->cause].number);
		example_keep_better(&worst[key->kind], example);
	}
	for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++)
		if (delay->kind_ns[kind] > delay->kind_ns[delay->kind])
			delay->kind = kind;

	struct example shown = worst[delay->kind];

	for (enum wait_kind kind = 0; kind < WAIT_KINDS && !worst[delay->kind].is_direct; kind++)
		if (worst[kind].is_direct)
			example_keep_better(&shown, worst[kind]);
	delay->worst = worst[delay->kind].wait;
	delay->shown = shown.wait;
}

static bool is_told_by(const struct telling *in, const char *kind)
{
	const struct rank *cause = &in->ranks[in->delay.cause];

	return findings_about(&in->analysis->findings, kind, cause->step, cause->number);
}

static bool has_cause(const struct finding *finding, const char *cause)
{
	return finding->cause && strcmp(finding->cause, cause) == 0;
}

/* Whether another finding has said why already, or chance may be all that there is to it. */
static bool is_needless(const struct telling *in, const struct finding *finding)
{
	const struct findings *findings = &in->analysis->findings;
	bool is_mutual = in->delay.is_mutual;
	bool is_for_core = has_cause(finding, "core");

	/* A rank that lacks its core within a call seems slow to move data. */
	if (in->analysis->core_losses[in->delay.cause].is_crowded &&
	    (is_mutual || is_for_core || !finding->cause || has_cause(finding, "network")))
		return true;
	if ((is_mutual || has_cause(finding, "gpu")) && is_told_by(in, "gpu-shared"))
		return true;
	if (is_mutual && is_for_core && is_told_by(in, "shared-core"))
		return true;
	return is_mutual && (!finding->cause || is_for_core) &&
	       findings_percent(findings, finding) < MUTUAL_FACTOR * findings->threshold_percent;
}

static void tell(struct telling *in)
{
	struct findings *findings = &in->analysis->findings;
	struct finding finding = {.phase = in->delay.phase};

	choose_causes(in);
	finding.step = in->ranks[in->delay.victim].step;
	name_ranks(in, &finding);
	settle_debts(in, &finding);
	if (in->delay.worst && findings_matter(findings, &finding)) {
		delay_word(in->analysis, &in->delay, &finding);
		if (!is_needless(in, &finding))
			findings_add(findings, &finding);
	}
	finding_free(&finding);
}

static void sum_couplings(struct telling *in)
{
	struct analysis *analysis = in->analysis;

	vector_for_each(debt, &in->ledger.debts) {
		const char *program = in->ranks[debt->key.victim].program;
		const char *cause = in->ranks[debt->key.cause].program;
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

/* Forgets what ranks that were not chosen did to each other, so that it takes no finding's turn. */
static void drop_unchosen(struct telling *in)
{
	const bool *is_chosen = in->analysis->scope.is_chosen;
	size_t kept = 0;

	vector_for_each(debt, &in->ledger.debts)
		if (is_chosen[debt->key.cause] || is_chosen[debt->key.victim])
			in->ledger.debts.items[kept++] = *debt;
	in->ledger.debts.count = kept;
}

/* Debts of causes that were too small to be told are not mutual. */
static void drop_untold(struct telling *in)
{
	vector_for_each(debt, &in->ledger.debts)
		if (!debt->is_told)
			debt->cost_ns -= least(debt->cost_ns,
					       ledger_gap_ns(&in->ledger, debt->key.phase,
							     debt->key.cause, debt->key.victim));
}

void find_delays(struct analysis *analysis)
{
	uint32_t count = (uint32_t)analysis->model.ranks.count;
	AUTO_FREE bool *is_cause = allocate(count, sizeof(*is_cause));
	AUTO_FREE int64_t *lost_ns = allocate(count, sizeof(*lost_ns));
	AUTO_FREE int64_t *owed_ns = allocate(count, sizeof(*owed_ns));
	AUTO_FREE int64_t *paid_ns = allocate(count, sizeof(*paid_ns));
	AUTO_FREE int64_t(*caused_ns)[PHASES] = allocate(count, sizeof(*caused_ns));
	struct telling in = {.analysis = analysis,
			     .ranks = analysis->model.ranks.items,
			     .rank_count = count,
			     .ledger = ledger_sum(analysis),
			     .delay = {.is_cause = is_cause, .lost_ns = lost_ns},
			     .caused_ns = caused_ns,
			     .owed_ns = owed_ns,
			     .paid_ns = paid_ns};

	drop_unchosen(&in);
	sum_couplings(&in);
	for (int told = 0; told < MAX_DELAYS && choose_worst(&in, false); told++)
		tell(&in);
	drop_untold(&in);
	for (int told = 0; told < MAX_DELAYS && choose_worst(&in, true); told++)
		tell(&in);
	ledger_free(&in.ledger);
}
