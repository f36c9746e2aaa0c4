/* Finds the hangs that `blocked_calls` cannot explain: every rank has long been in MPI, but none is
 * known to lack another. */
#include "analysis/finders.h"
#include "analysis/progress.h"
#include "base/words.h"

enum {
	/* A large job's MPI_Init takes seconds, and no earlier call says how many. */
	INIT_PATIENCE_S = 60,
	MAX_NAMES_TOLD = 4,
};

struct held {
	uint32_t call;
	struct span stuck;
	bool is_told;
};

typedef VECTOR(struct held) held_list;

/* A call may take twice as long as the thread's longest of that name. */
static bool is_overdue(const struct model *model, struct held held, int64_t patience_ns)
{
	const struct thread *thread = model_thread(model, held.call);
	int64_t length = held.stuck.end - held.stuck.start;

	if (model_role(model, held.call) == ROLE_INIT)
		return length / 1000000000 >= INIT_PATIENCE_S;
	if (length < patience_ns || model_role(model, held.call) == ROLE_ABORT)
		return false;
	for (size_t position = 0; position < thread->event_count; position++) {
		const struct event *event = &model->events[thread_event(thread, position)];

		if (event->name == model->events[held.call].name &&
		    event->start < held.stuck.start && 2 * (event->end - event->start) > length)
			return false;
	}
	return true;
}

/* Adds the call that holds the rank. Returns false if the rank may be getting on. */
static bool add_rank(held_list *list, const struct model *model, uint32_t main_thread,
		     int64_t patience_ns)
{
	const struct thread *own = &model->threads.items[main_thread];

	if (!own->mpi_count || (own->finalize && !model->events[own->finalize].is_open))
		return true;
	if (progress_was_made(model, main_thread, patience_ns))
		return false;

	uint32_t call = progress_last_call(model, main_thread);
	struct held held = {.call = call, .stuck = progress_stuck_span(model, call)};

	*vector_push(list) = held;
	return is_overdue(model, held, patience_ns);
}

static int64_t rank_of(const struct model *model, uint32_t call)
{
	return model->ranks.items[model_thread(model, call)->rank].number;
}

/* "ranks 0-1 in MPI_Bcast; rank 2 in a loop of MPI_Iprobe" */
static char *tell_calls(const struct findings *findings, int64_t step, held_list *list)
{
	const struct model *model = findings->model;
	char *text = copy_text("");
	int names = 0;

	vector_for_each(first, list) {
		if (first->is_told)
			continue;

		AUTO_FREE char *before = text;
		rank_set ranks = {0};

		if (names++ == MAX_NAMES_TOLD)
			return format_text("%s; and so on", before);

		AUTO_FREE char *site = findings_site(findings, first->call);

		vector_for_each(other, list) {
			if (other->is_told ||
			    model->events[other->call].name != model->events[first->call].name)
				continue;

			AUTO_FREE char *own_site = findings_site(findings, other->call);

			if (strcmp(own_site, site) == 0) {
				other->is_told = true;
				rank_set_add(&ranks, rank_of(model, other->call));
			}
		}

		AUTO_FREE char *who = findings_who(findings, step, &ranks);

		text = format_text("%s%s%s in %s%s%s", before, *before ? "; " : "", who,
				   model->events[first->call].is_open ? "" : "a loop of ",
				   model_name(model, first->call).text, site);
		free(ranks.items);
	}
	return text;
}

static void tell(struct findings *findings, int64_t step, held_list *list)
{
	const struct model *model = findings->model;
	struct finding finding = {.kind = copy_text("hang"), .is_fault = true, .step = step};
	AUTO_FREE char *calls = tell_calls(findings, step, list);
	bool has_polls = false;

	vector_for_each(held, list) {
		if (!finding.ranks.count || held->stuck.start < finding.worst.start) {
			finding.worst = held->stuck;
			finding.event_id = model_event_id(model, held->call);
		}
		rank_set_add(&finding.ranks, rank_of(model, held->call));
		finding.cost_ns += held->stuck.end - held->stuck.start;
		has_polls |= !model->events[held->call].is_open;
	}
	finding.text =
		format_text("No traced rank was getting on with MPI, for up to %s: %s. %s",
			    words_duration(finding.worst.end - finding.worst.start).text, calls,
			    has_polls ? "This is no hang if the program works between its polls."
				      : "This is no hang if the calls are only slow.");
	finding.advice = copy_text(
		"Check that the calls' arguments agree, and that what is polled for is ever sent; "
		"`trace status --stacks` shows where all ranks are.");
	finding.query = format_text(
		"SELECT rank, tid, name, max(start) AS start, count FROM events "
		"WHERE source = 'mpi' AND step = %lld GROUP BY process_id, tid ORDER BY rank",
		(long long)step);
	findings_add(findings, &finding);
}

/* Otherwise a job that was killed early in its start would seem to have been healthy. */
static void note_unfinished_init(struct findings *findings, int64_t step, const held_list *list)
{
	const struct model *model = findings->model;
	rank_set ranks = {0};
	int64_t longest_ns = 0;

	vector_for_each(held, list) {
		if (model_role(model, held->call) != ROLE_INIT ||
		    !model->events[held->call].is_open)
			continue;
		rank_set_add(&ranks, rank_of(model, held->call));
		longest_ns = most(longest_ns, span_ns(held->stuck));
	}
	if (!ranks.count)
		return;

	AUTO_FREE char *who = findings_who(findings, step, &ranks);

	text_list_add(&findings->limits,
		      format_text("the record ends with %s in MPI_Init, for up to %s; it waits for "
				  "all ranks to start, and counts as a hang only after %d s",
				  who, words_duration(longest_ns).text, INIT_PATIENCE_S));
	free(ranks.items);
}

static bool has_finding(const struct findings *findings, int64_t step)
{
	vector_for_each(finding, &findings->list)
		if (finding->step == step)
			return true;
	return false;
}

void find_standstill(struct findings *findings, int64_t patience_ns)
{
	const struct model *model = findings->model;
	const struct rank *end = model->ranks.items + model->ranks.count;
	held_list list = {0};
	bool is_still = true;

	for (const struct rank *rank = model->ranks.items + 1; rank < end; rank++) {
		is_still &= add_rank(&list, model, rank->main_thread, patience_ns);
		if (rank + 1 < end && rank[1].step == rank->step)
			continue;
		if (is_still && list.count && !has_finding(findings, rank->step))
			tell(findings, rank->step, &list);
		else
			note_unfinished_init(findings, rank->step, &list);
		list.count = 0;
		is_still = true;
	}
	free(list.items);
}
