#include "analysis/predict/prediction.h"

#include <math.h>

#include "analysis/iterations/series.h"
#include "analysis/predict/balance.h"
#include "analysis/predict/split_error.h"
#include "analysis/predict/support.h"
#include "base/failure.h"
#include "base/words.h"
#include "model/connection.h"
#include "model/totals.h"

/* What makes up the range. One run differs from the next by a part of its length, and by more of
 * the time in which MPI starts and ends, or a rank lacks its core. A change is known to within a
 * part of itself: closely for work that is made faster, and less so where the replay only stands
 * for another run. split_error.c has the doubts of a split. */
#define DOUBT_OF_RUN 0.04
#define DOUBT_OF_DISTURBANCE 0.75
#define DOUBT_OF_LAUNCH 0.25
#define DOUBT_OF_SPEED_UP 0.03
#define DOUBT_OF_MODEL 0.08
#define STANDARD_ERRORS 2

static int open_run(struct opened_run *run, const char *report)
{
	run->reading = (struct reading){.report = report, .db = query_open(report)};
	if (!run->reading.db)
		return -1;
	if (model_load_with_events(&run->model, &run->reading) < 0 ||
	    model_require_events(&run->model, "the replay") < 0 ||
	    needs_load(&run->needs, &run->model, &run->reading) < 0 ||
	    subject_begin(&run->subject, &run->model, &run->needs) < 0 ||
	    support_check_cores(&run->subject) < 0)
		return fail("cannot predict from %s: %s", report, failure_message());
	return 0;
}

static void close_run(struct opened_run *run)
{
	subject_end(&run->subject);
	iterations_free(&run->iterations);
	needs_free(&run->needs);
	model_free(&run->model);
	sqlite3_close_v2(run->reading.db);
}

static int study_for_split(struct opened_run *run)
{
	if (subject_study(&run->subject) < 0 ||
	    iterations_find(&run->iterations, &run->model, &run->needs, NULL) < 0)
		return -1;
	subject_take_loops(&run->subject, &run->iterations);
	return 0;
}

static int check_same_length(const struct opened_run *base, const struct opened_run *other)
{
	struct run_length one = run_length_of(&base->iterations);
	struct run_length two = run_length_of(&other->iterations);

	if (run_lengths_differ(one, two))
		return fail("it has %lld steps, and %s has %lld; give runs of the same length",
			    (long long)two.iterations, base->reading.report,
			    (long long)one.iterations);
	return 0;
}

static int learn_from(struct prediction *prediction, const char *report)
{
	struct split *split = &prediction->split;
	struct opened_run other = {0};
	int result = open_run(&other, report) ?: study_for_split(&other);

	if (result == 0 && (growths_measure(split->growths, split->subject, &other.subject) < 0 ||
			    check_same_length(&prediction->run, &other) < 0))
		result = fail("--with %s: %s", report, failure_message());
	if (result == 0)
		split_note_run(split, &other.subject);
	close_run(&other);
	return result;
}

static void word_split(struct prediction *prediction, bool has_other_runs)
{
	const struct split *split = &prediction->split;
	const struct components *components = &split->subject->components;

	if (!has_other_runs)
		text_list_add(
			&prediction->assumptions,
			copy_text("Each program's work scales linearly with its ranks, as if it "
				  "had no serial part. --with other runs measures that."));
	for (size_t index = 1; has_other_runs && index < components->list.count; index++)
		if (components->list.items[index].launch == components->launch)
			text_list_add(&prediction->assumptions,
				      growth_words(&split->growths[index],
						   components->list.items[index].name));
	if (run_length_of(&prediction->run.iterations).iterations)
		text_list_add(
			&prediction->assumptions,
			copy_text(
				has_other_runs
					? "Start-up and shut-down take as long as in the runs with the most similar splits."
					: "Only the main loop scales. Start-up and shut-down take as long as they did."));
	text_list_add(
		&prediction->assumptions,
		copy_text(has_other_runs
				  ? "The runs did the same work, and any number of ranks suits "
				    "each program."
				  : "Messages take as long as they did, and any number of ranks "
				    "suits each program."));
}

static int change_split(struct prediction *prediction, struct changes *changes,
			const struct wishes *wishes)
{
	struct subject *subject = &prediction->run.subject;
	struct split *split = &prediction->split;

	if (study_for_split(&prediction->run) < 0)
		return -1;
	split_begin(split, subject);
	if (wishes->split && split_read(split, wishes->split) < 0)
		return -1;
	if (wishes->other_runs.count && growths_measure(split->growths, subject, subject) < 0)
		return -1;
	vector_for_each(report, &wishes->other_runs)
		if (learn_from(prediction, *report) < 0)
			return -1;
	prediction->is_best_split = wishes->wants_best_split;
	if (wishes->wants_best_split && split_choose_best(split, changes, NULL) < 0)
		return -1;
	split_apply(split, changes);
	word_split(prediction, wishes->other_runs.count);
	return 0;
}

static int change_network(struct prediction *prediction, struct changes *changes,
			  struct network network)
{
	const struct transfers *transfers = &prediction->run.subject.replay.transfers;
	const char *which = transfers_cross_hosts(transfers)
				    ? "Messages between hosts"
				    : "The run had one host, so all messages";

	if (transfers->classes.count <= STEP_TRANSFER || prediction->run.model.ranks.count <= 2)
		return fail("the run has no messages between ranks, so no network matters to it");
	changes->network = network;
	if (network.has_latency)
		text_list_add(
			&prediction->assumptions,
			format_text("%s have a latency of %s, where the run measured about %s. A "
				    "large one takes three, and a collective one for each "
				    "doubling of its ranks.",
				    which, words_duration(network.latency_ns).text,
				    words_duration(transfers_latency_ns(transfers)).text));
	if (network.bytes_per_ns > 0)
		text_list_add(&prediction->assumptions,
			      format_text("%s move at %s/s to each rank. Ranks do not compete for "
					  "links, and data moves only while a call waits for it.",
					  which,
					  words_bytes(llround(network.bytes_per_ns * 1e9)).text));
	return 0;
}

/* The time in MPI_Init and MPI_Finalize, which a replay leaves as it was. */
static int64_t launch_ns(const struct lanes *lanes)
{
	int64_t shortest_ns = INT64_MAX;

	vector_for_each(lane, &lanes->list)
		if (lane->launch)
			shortest_ns =
				least(shortest_ns,
				      most(0, lane->thread.active.start - lane->before.end) +
					      most(0, lane->after.start - lane->thread.active.end));
	return shortest_ns;
}

/* The run's length in a replay with a new split, and its error. */
static int64_t split_length_ns(const struct split *split, const struct changes *changes,
			       struct split_error *error)
{
	const struct subject *subject = split->subject;
	AUTO_FREE int64_t *path_ns = allocate(subject->model->ranks.count, sizeof(*path_ns));
	int64_t ns = split->best_path_ns ? split->best_ns
					 : replay_length_ns(&subject->replay, changes, path_ns);

	*error = split_error_of(split, changes, split->best_path_ns ?: path_ns);
	return ns + llround(error->known_ns);
}

/* `doubt` is a part of what the changes other than a split gain; 0 if there are none. */
static void conclude(struct prediction *prediction, const struct changes *changes, double doubt)
{
	const struct subject *subject = &prediction->run.subject;
	const struct replay *replay = &subject->replay;
	struct changes others = *changes;
	struct split_error split = {0};

	others.work_scales = NULL;

	int64_t gain_ns = doubt > 0 ? replay_gain_ns(replay, &others) : 0;
	int64_t length_ns = prediction->split.subject && !split_is_unchanged(&prediction->split)
				    ? split_length_ns(&prediction->split, changes, &split)
				    : replay->replayed_ns - gain_ns;
	int64_t predicted_ns = most(0, replay->measured_ns - replay->replayed_ns + length_ns);
	double disturbed = (double)subject->disturbed_ns / (double)replay->measured_ns;
	const double doubts_ns[] = {
		DOUBT_OF_RUN * (double)predicted_ns,
		DOUBT_OF_DISTURBANCE * disturbed * (double)predicted_ns,
		DOUBT_OF_LAUNCH * (double)launch_ns(&replay->lanes),
		doubt * (double)gain_ns,
		split.doubt_ns,
		(double)(replay->replayed_ns - replay->measured_ns),
	};
	double margin_ns = 0;

	for (size_t index = 0; index < COUNT_OF(doubts_ns); index++)
		margin_ns = hypot(margin_ns, doubts_ns[index]);
	prediction->predicted_ns = predicted_ns;
	prediction->low_ns = most(0, predicted_ns - llround(margin_ns));
	prediction->high_ns = predicted_ns + llround(margin_ns);
	vector_for_each(assumption, &subject->assumptions)
		text_list_add(&prediction->assumptions, copy_text(*assumption));
	text_list_add(&prediction->assumptions,
		      copy_text("The program makes the same calls in the same order, and all other "
				"work takes as long as it did."));
}

int prediction_make(struct prediction *prediction, const char *report, const struct wishes *wishes)
{
	struct subject *subject = &prediction->run.subject;
	bool has_network = wishes->network.has_latency || wishes->network.bytes_per_ns > 0;
	bool has_split = wishes->split || wishes->wants_best_split;
	struct changes changes = {0};
	double sampling_error = 0;

	*prediction = (struct prediction){0};

	int result = open_run(&prediction->run, report);

	if (result == 0 && wishes->speed_ups.count)
		result = speed_ups_apply(&changes, subject, &wishes->speed_ups,
					 &prediction->assumptions, &sampling_error);
	if (result == 0 && wishes->wants_balance)
		result = balance_apply(&changes, subject, &prediction->assumptions);
	if (result == 0 && has_network)
		result = change_network(prediction, &changes, wishes->network);
	if (result == 0 && has_split)
		result = change_split(prediction, &changes, wishes);
	if (result == 0)
		conclude(prediction, &changes,
			 hypot(STANDARD_ERRORS * sampling_error,
			       wishes->wants_balance || has_network ? DOUBT_OF_MODEL
			       : wishes->speed_ups.count	    ? DOUBT_OF_SPEED_UP
								    : 0));
	changes_free(&changes, &subject->replay.lanes);
	return result;
}

void prediction_free(struct prediction *prediction)
{
	split_free(&prediction->split);
	text_list_free(&prediction->assumptions);
	close_run(&prediction->run);
}
