#include "analysis/delays/advice.h"

#include "analysis/gains.h"
#include "base/words.h"

enum {
	/* A rank that waits for so much of its time has no work to speak of. */
	IDLE_PERCENT = 90,
};

static const char *program_of(const struct analysis *analysis, uint32_t rank)
{
	return analysis->model.ranks.items[rank].program;
}

static bool is_coupled(const struct analysis *analysis, const struct delay *delay)
{
	return !model_same_program(&analysis->model, delay->cause, delay->victim);
}

static char *advice_for_split(const struct analysis *analysis, const struct delay *delay,
			      const struct advised_split *split, const char *who, const char *what)
{
	struct short_text gain = words_duration(split->gain_ns);

	if (!split->gain_ns)
		return format_text(
			"Speed up %s of %s, or add ranks to it. Taking ranks from %s would not help.",
			what, split->is_for_groups ? who : program_of(analysis, delay->cause),
			split->is_for_groups ? "the others" : program_of(analysis, delay->victim));
	if (split->is_for_groups && split->ranks != split->old_ranks)
		return format_text(
			"The work of %s is of another kind than the others'. Give it %lld of "
			"the %lld ranks instead of %lld, which saves %s if it scales linearly; or speed up %s.",
			who, (long long)split->ranks, (long long)split->total_ranks,
			(long long)split->old_ranks, gain.text, what);
	return format_text("Give %s, which saves %s if they scale linearly; or speed up %s.",
			   split->words, gain.text, what);
}

static char *advice_for_work(struct analysis *analysis, const struct delay *delay,
			     const struct extra_work *extra, struct finding *finding)
{
	AUTO_FREE char *who = rank_set_words(&finding->cause_ranks);
	const char *what = finding->cause_from_stack ? "the code between those calls"
						     : finding->cause_function ?: "that part";
	struct advised_split split;

	if (gains_advise_split(analysis, delay->cause, delay->victim, &split)) {
		char *advice = advice_for_split(analysis, delay, &split, who, what);

		free(split.words);
		return advice;
	}
	if (is_coupled(analysis, delay))
		return format_text("Give %s more ranks, or speed up %s.",
				   program_of(analysis, delay->cause), what);
	if (finding->ranks.count == 1 && finding->cause_ranks.count > 1 &&
	    findings_percent(&analysis->findings, finding) >= IDLE_PERCENT)
		return format_text(
			"Rank %lld does almost no work. If it only hands work out, its waits do no harm: "
			"add workers, or speed up %s. Otherwise give it some of the work of %s.",
			(long long)*finding->ranks.items, what, who);
	if (extra_work_is_other_job(extra))
		return format_text(
			"The work of %s is of another kind than the others'. Give it more ranks, or speed up %s.",
			who, what);
	/* Time asleep cannot be handed to other ranks. */
	finding->is_imbalance = 2 * extra->profile.asleep_ns <= extra->doing_ns;
	if (!finding->is_imbalance && wait_is_of_kernel(&analysis->model, delay->worst))
		return format_text(
			"Find out what %s waits for in %s, and have that done ahead, as a data "
			"loader's workers do.",
			who, what);
	return format_text("Rebalance the work, so that %s %s less of it, or speed up %s.", who,
			   finding->cause_ranks.count == 1 ? "gets" : "get", what);
}

char *advice_for_extra_work(struct analysis *analysis, const struct delay *delay,
			    const struct extra_work *extra, struct finding *finding)
{
	static const char *const advice[DOINGS] = {
		[DOING_IO] =
			"Read and write less, or less often; or share that among the ranks, or "
			"leave it to a thread in the background.",
		[DOING_GC] =
			"Call gc.freeze() after start-up; or call gc.disable(), and gc.collect() at "
			"the same step on all ranks.",
		[DOING_GPU] =
			"Spread the GPU's work more evenly over the ranks, or speed up the kernels "
			"that take longer there.",
		[DOING_NETWORK] =
			"Spread the messages more evenly over the ranks, or send fewer or "
			"smaller ones. If they are even, check that host's network.",
	};

	if (extra->doing == DOING_GPU && is_coupled(analysis, delay))
		return format_text(
			"Speed up the kernels of %s, or give it more GPUs. `trace predict "
			"--speed-up KERNEL=2` says what a faster one would gain.",
			program_of(analysis, delay->cause));
	return copy_text(advice[extra->doing]) ?: advice_for_work(analysis, delay, extra, finding);
}

static bool ever_tests(const struct model *model, uint32_t thread)
{
	const struct thread *own = &model->threads.items[thread];

	for (size_t position = 0; position < own->event_count; position++) {
		enum role role = model_role(model, thread_event(own, position));

		if (role == ROLE_TEST || role == ROLE_TEST_ALL)
			return true;
	}
	return false;
}

static bool is_stuck_collective(const struct analysis *analysis, const struct wait *wait)
{
	needs_for_each(need, &analysis->needs, wait->event)
		if (need->kind == NEED_SEND || need->kind == NEED_RECEIVE)
			return false;
	return wait->kind == WAIT_LATE_PROGRESS;
}

char *advice_for_progress(const struct analysis *analysis, const struct delay *delay)
{
	const struct model *model = &analysis->model;

	/* A collective's later rounds need its members however small the messages are. */
	return format_text(
		"%s asynchronous progress. Or have %s complete the request before the work, or "
		"call MPI_Test %s during it.",
		is_stuck_collective(analysis, delay->worst)
			? "Turn on MPI's"
			: "Raise MPI's eager limit above the size of these messages, or turn on its",
		is_coupled(analysis, delay) ? program_of(analysis, delay->cause) : "that side",
		ever_tests(model, model->ranks.items[delay->cause].main_thread) ? "more often"
										: "now and then");
}

/* Whether the call only began its send or receive. */
static bool has_request(const struct model *model, uint32_t call)
{
	int64_t found = 0;

	database_integer(model->db, &found,
			 "SELECT max(has_request) FROM mpi_point_to_point WHERE event_id = %lld",
			 (long long)model_event_id(model, call));
	return found;
}

static const char *advice_for_calls(const struct model *model, const struct delay *delay)
{
	enum role role = model_role(model, delay->worst->event);
	bool is_blocking = role == ROLE_SEND || role == ROLE_RECEIVE || role == ROLE_EXCHANGE;

	if (delay->kind == WAIT_COLLECTIVE)
		return "Even out the work between one collective and the next, so that all ranks work "
		       "at the same time; or meet less often.";
	if (wait_is_of_kernel(model, delay->worst))
		return "Queue both sides of the message sooner, in a stream of their own, and compute meanwhile.";
	if (delay->kind == WAIT_LATE_SENDER && is_blocking)
		return "Send sooner; or receive with MPI_Irecv, and do other work before MPI_Wait.";
	if (delay->kind == WAIT_LATE_SENDER)
		return "Send sooner, or do more of the other work before waiting for the message.";
	if (!has_request(model, delay->worst->late_event))
		return "Post the receives sooner, with MPI_Irecv.";
	return is_blocking
		       ? "Post the receives sooner; or send with MPI_Isend, and work on meanwhile."
		       : "Post the receives sooner, or wait for the sends later.";
}

char *advice_for_order(const struct analysis *analysis, const struct delay *delay)
{
	if (is_coupled(analysis, delay))
		return format_text("Let %s and %s work at the same time, for example each with the "
				   "other's fields of the step before.",
				   program_of(analysis, delay->cause),
				   program_of(analysis, delay->victim));
	return copy_text(advice_for_calls(&analysis->model, delay));
}
