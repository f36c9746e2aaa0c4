/* Finds the reason for a delay, and words that with the advice that follows from it. */
#include <string.h>

#include "analysis/delays.h"
#include "analysis/extra_work.h"
#include "base/words.h"
#include "common/choice.h"

enum {
	/* A function is named if it has 1/20 of the extra time. Samples miss sleep and preemption.
	 */
	FUNCTION_RATIO = 20,
};

struct explaining {
	const struct analysis *analysis;
	const struct model *model;
	const struct delay *delay;
	const struct rank *cause;
	const struct rank *victim;
	int64_t enough_ns;
	struct finding *finding;
};

/* Each of the next functions returns a sentence, and sets the cause and the advice; or returns NULL
 * if that is not the reason. */

static char *by_rival(const struct explaining *in)
{
	AUTO_FINALIZE sqlite3_stmt *rival = database_prepare(
		in->model->db,
		"SELECT lost_ns, rival FROM _core_losses WHERE step = %lld AND rank = %lld",
		(long long)in->cause->step, (long long)in->cause->number);

	if (database_step(rival) <= 0 || sqlite3_column_int64(rival, 0) < in->enough_ns)
		return NULL;
	in->finding->cause = "core";
	in->finding->advice = copy_text("Give that rank a core to itself.");
	return format_text("Rank %lld waited %s for a core that others held, above all %s.",
			   (long long)in->cause->number,
			   words_duration(sqlite3_column_int64(rival, 0)).text,
			   database_text(rival, 1));
}

static char *by_lack_of_progress(const struct explaining *in)
{
	if (in->delay->kind != WAIT_LATE_PROGRESS)
		return NULL;
	in->finding->cause = "no-progress";
	in->finding->advice = format_text(
		"On rank %lld, complete the request before the work, or call MPI_Test now and then during "
		"it. Or turn on MPI's asynchronous progress, or raise its eager limit above the size of "
		"these messages.",
		(long long)in->cause->number);
	return format_text(
		"Rank %lld had begun its part, but then stayed outside MPI, and the transfer "
		"stood still until it came back.",
		(long long)in->cause->number);
}

static char *place_words(const struct model *model, const struct extra_work *extra)
{
	if (!extra->name)
		return copy_text("its own code, outside any range");
	return format_text(role_is_range(model->names->roles[extra->name]) ? "range \"%s\"" : "%s",
			   names_fetch(model->names, extra->name).text);
}

/* Takes the function for the finding, and returns where it is in words. */
static char *take_function(struct extra_work *extra, struct finding *finding)
{
	char *words = extra->file && extra->line
			      ? format_text("%s (%s:%lld)", extra->function, base_name(extra->file),
					    (long long)extra->line)
			      : copy_text(extra->function);

	finding->cause_function = extra->function;
	finding->cause_file = extra->file;
	finding->cause_line = extra->line;
	extra->function = extra->file = NULL;
	return words;
}

static char *advice_for_work(const struct explaining *in, bool has_place)
{
	const char *hint = has_place ? "" : " `trace -s cpu` names the function.";

	if (strcmp(in->cause->program, in->victim->program) != 0)
		return format_text(
			"Give %s more ranks and %s fewer, or speed up that part of %s.%s",
			in->cause->program, in->victim->program, in->cause->program, hint);
	return format_text(
		"Spread the work more evenly over the ranks, or speed up that part of it.%s", hint);
}

/* Only the time that led to the waits can explain them. */
static char *by_extra_work(const struct explaining *in)
{
	struct extra_work extra = extra_work_find(
		in->model, &in->analysis->waits, in->delay->cause, in->delay->victim,
		(struct span){ALL_TIME.start, in->delay->last_end});
	bool has_function =
		extra.function && FUNCTION_RATIO * extra.function_ns >= extra.name_ns &&
		role_family(in->model->names->roles[extra.name]) != FAMILY_COMMUNICATION;
	char *reason = NULL;

	if (most(extra.total_ns, extra.name_ns) >= in->enough_ns) {
		AUTO_FREE char *place = place_words(in->model, &extra);
		AUTO_FREE char *function = has_function ? take_function(&extra, in->finding) : NULL;
		AUTO_FREE char *within =
			function ? format_text(
					   ", of which %s in %s",
					   words_duration(least(extra.function_ns, extra.name_ns))
						   .text,
					   function)
				 : copy_text("");

		in->finding->cause =
			in->model->names->roles[extra.name] == ROLE_IO ||
					in->model->names->roles[extra.name] == ROLE_PARALLEL_IO
				? "io"
				: "work";
		in->finding->advice = advice_for_work(in, extra.has_samples || extra.name);
		reason = format_text("Rank %lld spent %s more than rank %lld in %s%s.",
				     (long long)in->cause->number,
				     words_duration(extra.name_ns).text,
				     (long long)in->victim->number,
				     function && !extra.name ? "its own code" : place, within);
	}
	extra_work_free(&extra);
	return reason;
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

/* The program is not told to use a call that it uses already. */
static const char *advice_for_order(const struct model *model, const struct delay *delay)
{
	enum role role = model_role(model, delay->worst->event);
	bool is_blocking = role == ROLE_SEND || role == ROLE_RECEIVE || role == ROLE_EXCHANGE;

	if (delay->kind == WAIT_COLLECTIVE)
		return "Let the ranks do their work at the same time, or meet less often.";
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

static char *by_order(const struct explaining *in)
{
	in->finding->advice = copy_text(advice_for_order(in->model, in->delay));
	return copy_text("The work is about even, but is not done at the same time.");
}

/* Plain SQLite can show who was late, but only wait_causes shows who began a chain of waits. */
static char *evidence(const struct delay *delay, const struct finding *finding, bool is_direct)
{
	AUTO_FREE char *victims = rank_set_condition(&finding->ranks, "rank");
	AUTO_FREE char *causes = rank_set_condition(&finding->cause_ranks, "cause_rank");

	if (is_direct && delay->kind != WAIT_LATE_PROGRESS)
		return format_text(
			"SELECT rank, name, late_rank, count(*) AS waits, sum(wait_ns) AS wait_ns FROM waits "
			"WHERE kind = '%s' AND step = %lld AND %s GROUP BY 1, 2, 3 ORDER BY 5 DESC",
			finding->kind, (long long)finding->step, victims);
	return format_text(
		"SELECT rank, late_rank, cause_rank, count(*) AS waits, sum(cost_ns) AS wait_ns "
		"FROM wait_causes WHERE kind = '%s' AND step = %lld AND %s AND %s GROUP BY 1, 2, 3 "
		"ORDER BY 5 DESC",
		finding->kind, (long long)finding->step, victims, causes);
}

static char *opening_words(const struct findings *findings, const struct finding *finding,
			   int64_t step)
{
	AUTO_FREE char *victims = findings_who(findings, finding->step, &finding->ranks);
	AUTO_FREE char *causes = findings_who(findings, step, &finding->cause_ranks);

	return format_text("%s kept %s waiting", causes,
			   strcmp(causes, victims) ? victims : "each other");
}

void delay_word(const struct analysis *analysis, const struct delay *delay, struct finding *finding)
{
	static const char *const what[WAIT_KINDS] = {"for messages",
						     "for their messages to be received",
						     "at collectives", "for transfers to go on"};
	const struct model *model = &analysis->model;
	const struct wait *worst = delay->worst;
	struct explaining in = {analysis,
				model,
				delay,
				&model->ranks.items[delay->cause],
				&model->ranks.items[delay->victim],
				delay->lost_ns[delay->victim] / EXPLAINING_RATIO,
				finding};
	AUTO_FREE char *reason = by_rival(&in) ?: by_lack_of_progress(&in) ?: by_extra_work(&in) ?: by_order(&in);
	AUTO_FREE char *opening = opening_words(&analysis->findings, finding, in.cause->step);
	AUTO_FREE char *site = findings_site(&analysis->findings, worst->late_event);
	double passed_on = 100.0 * (double)delay->passed_on_ns / (double)finding->cost_ns;
	bool is_direct = passed_on < 5;
	AUTO_FREE char *chain =
		is_direct
			? copy_text("")
			: format_text(
				  " For %.0f%% of that, they waited for a rank that was itself held up.",
				  passed_on);

	finding->kind = copy_text(wait_kind_names[delay->kind]);
	finding->worst = (struct span){worst->start, wait_end(worst)};
	finding->event_id = model_event_id(model, worst->event);
	finding->text = format_text(
		"%s %s: %s%s, %.0f%% of their recorded time.%s %s One such wait took %s, in %s for %s%s.",
		opening, what[delay->kind], words_duration(finding->cost_ns).text,
		finding->ranks.count > 1 ? " summed over the ranks" : " in all",
		findings_percent(&analysis->findings, finding), chain, reason,
		words_duration(wait_length_ns(worst)).text, model_name(model, worst->event).text,
		model_name(model, worst->late_event).text, site);
	finding->query = evidence(delay, finding, is_direct);
}
