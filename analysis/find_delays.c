/* Sums the waits by kind, cause and victim, and words the largest sums. */
#include <string.h>

#include "analysis/activity.h"
#include "analysis/causes.h"
#include "analysis/finders.h"
#include "analysis/rank_waits.h"
#include "base/map.h"
#include "base/words.h"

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
	const struct wait *worst;
	int64_t worst_ns;
	bool is_told;
};

struct ledger {
	struct analysis *analysis;
	struct rank_waits *rank_waits;
	struct map numbers; /* from 1 */
	VECTOR(struct debt) debts;
	int64_t (*caused_ns)[WAIT_KINDS]; /* by rank, of what is not yet told */
};

/* The debts that make one finding. */
struct delay {
	enum wait_kind kind;
	uint32_t cause;	 /* the worst */
	uint32_t victim; /* the same */
	bool *is_cause;
	int64_t *lost_ns; /* by rank */
	int64_t passed_on_ns;
	const struct debt *worst;
};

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
	if (share_ns > debt->worst_ns) {
		debt->worst_ns = share_ns;
		debt->worst = wait;
	}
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
		if (!delay->worst || debt->worst_ns > delay->worst->worst_ns)
			delay->worst = debt;
	}
	for (uint32_t rank = 1; rank < ledger->analysis->model.ranks.count; rank++)
		if (delay->is_cause[rank])
			rank_set_add(&finding->cause_ranks, ranks[rank].number);
}

/* Adds a rank's time outside waits, by the name of the innermost range or else of the call. */
static void add_profile(const struct analysis *analysis, uint32_t rank, int sign, int64_t *by_name)
{
	const struct model *model = &analysis->model;
	struct activity_reader reader = {.model = model,
					 .thread = model->ranks.items[rank].main_thread};
	struct span active = model->threads.items[reader.thread].active;
	struct activity now;

	span_set_for_each(recorded, &model->ranks.items[rank].recorded, active)
		for (struct span rest = span_common(*recorded, active);
		     activity_next(&reader, &rest, &now);) {
			bool is_mpi = model_is_mpi(model, now.call);
			int64_t ns = now.span.end - now.span.start;

			if (is_mpi)
				ns -= waits_within_ns(&analysis->waits, reader.thread, now.span);
			by_name[model->events[is_mpi || !now.range ? now.call : now.range].name] +=
				sign * ns;
		}
	activity_reader_free(&reader);
}

/* A sentence on where the worst cause spent more time than the worst victim. */
static char *explain(const struct analysis *analysis, const struct delay *delay)
{
	const struct model *model = &analysis->model;
	AUTO_FREE int64_t *extra = allocate(model->names->count, sizeof(*extra));
	size_t largest = 0;
	int64_t total_ns = 0;

	add_profile(analysis, delay->cause, 1, extra);
	add_profile(analysis, delay->victim, -1, extra);
	for (size_t name = 0; name < model->names->count; name++) {
		largest = extra[name] > extra[largest] ? name : largest;
		total_ns += extra[name];
	}
	if (most(total_ns, extra[largest]) < delay->lost_ns[delay->victim] / CAUSE_RATIO)
		return copy_text("The work is about even, but is not done at the same time.");

	const char *format =
		role_is_range(model->names->roles[largest]) ? "in range \"%s\"" : "in %s";
	AUTO_FREE char *where =
		largest ? format_text(format, names_fetch(model->names, (uint32_t)largest).text)
			: copy_text("in its own code, outside any range");

	return format_text("Rank %lld spent %s more than rank %lld %s.",
			   (long long)model->ranks.items[delay->cause].number,
			   words_duration(extra[largest]).text,
			   (long long)model->ranks.items[delay->victim].number, where);
}

/* A sentence on who took the worst cause's core, if that explains much of the delay; or NULL. */
static char *explain_by_rival(const struct analysis *analysis, const struct delay *delay)
{
	const struct rank *cause = &analysis->model.ranks.items[delay->cause];
	AUTO_FINALIZE sqlite3_stmt *rival = database_prepare(
		analysis->model.db,
		"SELECT lost_ns, rival FROM _core_losses WHERE step = %lld AND rank = %lld",
		(long long)cause->step, (long long)cause->number);

	if (database_step(rival) <= 0 ||
	    sqlite3_column_int64(rival, 0) < delay->lost_ns[delay->victim] / CAUSE_RATIO)
		return NULL;
	return format_text("Rank %lld waited %s for a core that others held, above all %s.",
			   (long long)cause->number,
			   words_duration(sqlite3_column_int64(rival, 0)).text,
			   database_text(rival, 1));
}

static const char *advice_for(enum wait_kind kind, bool is_coupled)
{
	static const char *const by_kind[WAIT_KINDS] = {
		[WAIT_LATE_SENDER] =
			"Take work off the late ranks or let them send sooner; or give the "
			"receivers other work between MPI_Irecv and MPI_Wait.",
		[WAIT_LATE_RECEIVER] = "Post the receives sooner, with MPI_Irecv; or send with "
				       "MPI_Isend and work on meanwhile.",
		[WAIT_COLLECTIVE] = "Spread the work more evenly, or speed up that part of it.",
	};

	return is_coupled ? "Give the slow program more ranks and the waiting one fewer, or couple "
			    "them less often."
			  : by_kind[kind];
}

static void word(const struct analysis *analysis, const struct delay *delay,
		 struct finding *finding)
{
	static const char *const what[WAIT_KINDS] = {
		"for messages", "for their messages to be received", "at collectives"};
	const struct model *model = &analysis->model;
	const struct findings *findings = &analysis->findings;
	const struct rank *cause = &model->ranks.items[delay->cause];
	const struct wait *worst = delay->worst->worst;
	AUTO_FREE char *victims = findings_who(findings, finding->step, &finding->ranks);
	AUTO_FREE char *causes = findings_who(findings, cause->step, &finding->cause_ranks);
	AUTO_FREE char *condition = rank_set_condition(&finding->ranks);
	AUTO_FREE char *site = findings_site(findings, worst->late_event);
	AUTO_FREE char *rival = explain_by_rival(analysis, delay);
	AUTO_FREE char *reason = rival ? NULL : explain(analysis, delay);
	bool is_coupled = strcmp(cause->program, model->ranks.items[delay->victim].program) != 0;
	double passed_on = 100.0 * (double)delay->passed_on_ns / (double)finding->cost_ns;
	AUTO_FREE char *chain =
		passed_on < 5 ? copy_text("")
			      : format_text(" Other ranks passed on %.0f%% of it.", passed_on);

	finding->kind = copy_text(wait_kind_names[delay->kind]);
	finding->worst = (struct span){worst->start, wait_end(worst)};
	finding->event_id = model_event_id(model, worst->event);
	finding->text = format_text(
		"%s kept %s waiting %s: %s in all, %.0f%% of their recorded time.%s %s The longest wait was %s "
		"in %s, for %s%s.",
		causes, victims, what[delay->kind], words_duration(finding->cost_ns).text,
		findings_percent(findings, finding), chain, rival ?: reason,
		words_duration(wait_length_ns(worst)).text, model_name(model, worst->event).text,
		model_name(model, worst->late_event).text, site);
	finding->advice = copy_text(rival ? "Give that rank a core to itself."
					  : advice_for(delay->kind, is_coupled));
	finding->query = format_text(
		"SELECT rank, name, late_rank, count(*) AS waits, sum(wait_ns) AS wait_ns FROM waits "
		"WHERE kind = '%s' AND step = %lld AND %s GROUP BY 1, 2, 3 ORDER BY 5 DESC",
		finding->kind, (long long)finding->step, condition);
}

/* Returns false if nothing is left to tell. */
static bool tell_worst(struct ledger *ledger)
{
	struct analysis *analysis = ledger->analysis;
	size_t ranks = analysis->model.ranks.count;
	AUTO_FREE bool *is_cause = allocate(ranks, sizeof(*is_cause));
	AUTO_FREE int64_t *lost_ns = allocate(ranks, sizeof(*lost_ns));
	struct delay delay = {.is_cause = is_cause, .lost_ns = lost_ns};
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
		word(analysis, &delay, &finding);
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
