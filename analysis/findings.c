#include "analysis/findings.h"

#include <ctype.h>
#include <string.h>

#include "base/rank_list.h"
#include "base/short_name.h"
#include "base/words.h"

enum {
	/* Less than this for each rank is within the whims of a scheduler. */
	MIN_COST_NS = 20 * 1000 * 1000,
	/* A function is named if it has 1/10 of some time. */
	MAIN_PLACE_RATIO = 10,
	ASIDE_FACTOR = 3,
	MAX_RANK = 1 << 26,
	MIN_SPAN_RANKS = 6,
	/* SQLite refuses a chain of 1,000 ORs. */
	MAX_SPANS = 100,
	/* A sentence lists so many ranks or spans of ranks, and counts the rest. */
	MAX_SPANS_TOLD = 12,
	/* A stack that is so much older than a thread's last does not tell where it ended. */
	LOOK_BACK_NS = 1000 * 1000 * 1000,
};

void rank_set_add(rank_set *set, int64_t rank)
{
	size_t position = COUNT_LEADING(index, set->count, set->items[index] < rank);

	if (rank < 0 || rank >= MAX_RANK || (position < set->count && set->items[position] == rank))
		return;
	vector_reserve(set, set->count + 1);
	memmove(set->items + position + 1, set->items + position,
		(set->count++ - position) * sizeof(*set->items));
	set->items[position] = rank;
}

bool rank_set_has(const rank_set *set, int64_t rank)
{
	size_t position = COUNT_LEADING(index, set->count, set->items[index] < rank);

	return position < set->count && set->items[position] == rank;
}

void rank_set_read(rank_set *set, const char *list)
{
	for (; *list; list += strcspn(list, ","), list += *list == ',')
		rank_set_add(set, strtoll(list, NULL, 10));
}

char *rank_set_numbers(const rank_set *set)
{
	char *text;
	size_t size;
	FILE *out = must_have(open_memstream(&text, &size));

	vector_for_each(rank, set)
		fprintf(out, "%s%lld", rank == set->items ? "" : ", ", (long long)*rank);
	fclose(out);
	return must_have(text);
}

char *rank_set_condition(const rank_set *set, const char *column)
{
	size_t shortest = MIN_SPAN_RANKS + set->count / MAX_SPANS;
	AUTO_FREE char *spans = copy_text("");
	rank_set others = {0};

	for (size_t first = 0, end; first < set->count; first = end) {
		for (end = first + 1;
		     end < set->count && set->items[end] == set->items[end - 1] + 1;)
			end++;
		if (end - first < shortest) {
			while (first < end)
				*vector_push(&others) = set->items[first++];
			continue;
		}

		AUTO_FREE char *earlier = spans;

		spans = format_text("%s%s%s BETWEEN %lld AND %lld", earlier, *earlier ? " OR " : "",
				    column, (long long)set->items[first],
				    (long long)set->items[end - 1]);
	}

	AUTO_FREE char *numbers = rank_set_numbers(&others);

	free(others.items);
	if (!*spans)
		return format_text("%s IN (%s)", column, numbers);
	return *numbers ? format_text("(%s OR %s IN (%s))", spans, column, numbers)
			: format_text("(%s)", spans);
}

char *rank_set_words(const rank_set *set)
{
	size_t told = 0;

	for (int spans = 0; told < set->count; told++) {
		spans += !told || set->items[told] != set->items[told - 1] + 1;
		if (spans > MAX_SPANS_TOLD)
			break;
	}

	size_t limit = told ? (size_t)set->items[told - 1] + 1 : 0;
	AUTO_FREE bool *is_member = allocate(limit, sizeof(bool));

	for (size_t index = 0; index < told; index++)
		is_member[set->items[index]] = true;

	AUTO_FREE char *list = rank_list_format(is_member, limit);

	if (told < set->count)
		return format_text("ranks %s and %zu more", list, set->count - told);
	return format_text("rank%s %s", set->count == 1 ? "" : "s", list);
}

char *findings_who(const struct findings *findings, int64_t step, const rank_set *ranks)
{
	const struct model *model = findings->model;
	const struct rank *all = model->ranks.items;
	AUTO_FREE char *words = rank_set_words(ranks);
	const char *program =
		ranks->count ? all[model_rank(model, step, *ranks->items)].program : "";
	bool has_others = false;

	vector_for_each(rank, ranks)
		if (strcmp(all[model_rank(model, step, *rank)].program, program) != 0)
			program = "";
	for (size_t rank = 1; rank < model->ranks.count; rank++)
		has_others |= all[rank].step == step && all[rank].main_thread &&
			      strcmp(all[rank].program, program) != 0;
	return *program && has_others ? format_text("%s (%s)", words, program) : copy_text(words);
}

struct span findings_base(const struct findings *findings, uint32_t rank, enum phase phase)
{
	return scope_span(findings->scope, rank, phase == PHASE_LOOP ? phase : PHASE_WHOLE);
}

const char *findings_opening(enum phase phase)
{
	static const char *const words[PHASES] = {"", "", "Before the main loop, ",
						  "After the main loop, "};

	return words[phase];
}

double findings_percent(const struct findings *findings, const struct finding *finding)
{
	const struct model *model = findings->model;
	int64_t whole = finding->base_ns;

	for (size_t index = 0; !finding->base_ns && index < finding->ranks.count; index++) {
		uint32_t rank = model_rank(model, finding->step, finding->ranks.items[index]);

		whole += span_set_ns(&model->ranks.items[rank].recorded,
				     findings_base(findings, rank, finding->phase));
	}
	return 100.0 * (double)finding->cost_ns / (double)most(whole, 1);
}

char *findings_cost_words(const struct findings *findings, const struct finding *finding)
{
	bool is_one = finding->ranks.count == 1;

	return format_text("%s %s, %.0f%% of %s %s", words_duration(finding->cost_ns).text,
			   is_one ? "in all" : "summed over the ranks",
			   findings_percent(findings, finding), is_one ? "its" : "their",
			   finding->phase == PHASE_LOOP ? "time in the main loop"
							: "recorded time");
}

/* A short trial run has all the start-up of a long one, so that needs a higher share and comes
 * last, unless it costs each of its ranks more than the whole loop took. */
static bool is_aside(const struct findings *findings, const struct finding *finding)
{
	if (finding->phase != PHASE_START_UP && finding->phase != PHASE_SHUT_DOWN)
		return false;

	uint32_t rank = model_rank(findings->model, finding->step, *finding->ranks.items);

	return finding->cost_ns / (int64_t)finding->ranks.count <
	       span_ns(scope_span(findings->scope, rank, PHASE_LOOP));
}

bool findings_matter(const struct findings *findings, const struct finding *finding)
{
	int64_t ranks = (int64_t)finding->ranks.count;

	if (!ranks || finding->cost_ns <= 0)
		return false;
	return findings->threshold_percent == 0 ||
	       (finding->cost_ns >= MIN_COST_NS * ranks &&
		findings_percent(findings, finding) >=
			findings->threshold_percent *
				(is_aside(findings, finding) ? ASIDE_FACTOR : 1));
}

static struct finding capitalised(struct finding finding)
{
	if (strncmp(finding.text, "rank", strlen("rank")) == 0 ||
	    strncmp(finding.text, "the ", strlen("the ")) == 0)
		finding.text[0] = (char)toupper(finding.text[0]);
	return finding;
}

static bool has_chosen(const struct findings *findings, int64_t step, const rank_set *ranks)
{
	vector_for_each(rank, ranks)
		if (findings->scope->is_chosen[model_rank(findings->model, step, *rank)])
			return true;
	return false;
}

static bool is_in_scope(const struct findings *findings, const struct finding *finding)
{
	struct span time = findings->scope->time;

	return (has_chosen(findings, finding->step, &finding->ranks) ||
		has_chosen(findings, finding->step, &finding->cause_ranks)) &&
	       (finding->worst.start == RECORD_NULL || finding->worst.end == RECORD_NULL ||
		(finding->worst.start < time.end && finding->worst.end >= time.start));
}

void findings_add(struct findings *findings, struct finding *finding)
{
	if (!is_in_scope(findings, finding))
		finding_free(finding);
	else
		*vector_push(&findings->list) = capitalised(*finding);
	*finding = (struct finding){0};
}

const struct finding *findings_about(const struct findings *findings, const char *kind,
				     int64_t step, int64_t rank)
{
	vector_for_each(finding, &findings->list)
		if (strcmp(finding->kind, kind) == 0 && finding->step == step &&
		    rank_set_has(&finding->ranks, rank))
			return finding;
	return NULL;
}

const struct stack_frame *findings_caller(const struct findings *findings, uint32_t event)
{
	AUTO_FINALIZE sqlite3_stmt *path = database_prepare(
		findings->model->db, "SELECT stack_id FROM call_paths WHERE event_id = ?");

	return path && database_look_up(path, model_event_id(findings->model, event)) > 0
		       ? frames_own(findings->frames, sqlite3_column_int64(path, 0))
		       : NULL;
}

static char *site_words(const char *function, const char *file, int64_t line)
{
	if (file && *file)
		return format_text(" at %s:%lld", file, (long long)line);
	return format_text("%s%s", *function ? " in " : "", function);
}

/* A call site is one frame, which may be a wrapper's. */
char *findings_site(const struct findings *findings, uint32_t event)
{
	const struct stack_frame *caller = findings_caller(findings, event);

	if (caller)
		return site_words(caller->function, caller->file, caller->line);

	AUTO_FINALIZE sqlite3_stmt *site =
		database_prepare(findings->model->db,
				 "SELECT function, file, line FROM call_sites WHERE event_id = ?");

	if (!site || database_look_up(site, model_event_id(findings->model, event)) <= 0)
		return copy_text("");

	AUTO_FREE char *function = short_name(database_text(site, 0), NULL);

	return site_words(function, database_text(site, 1), sqlite3_column_int64(site, 2));
}

char *findings_stack(const struct findings *findings, int64_t stack_id)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		findings->model->db, "SELECT stack FROM stacks WHERE stack_id = ?");

	return row && database_look_up(row, stack_id) > 0 ? copy_text(database_text(row, 0)) : NULL;
}

static int by_weight(const void *left, const void *right, void *findings)
{
	const struct finding *one = left;
	const struct finding *other = right;

	if (one->is_fatal != other->is_fatal)
		return one->is_fatal ? -1 : 1;
	if (one->is_fault != other->is_fault)
		return one->is_fault ? -1 : 1;
	if (is_aside(findings, one) != is_aside(findings, other))
		return is_aside(findings, one) ? 1 : -1;
	if (one->cost_ns != other->cost_ns)
		return order_of(other->cost_ns, one->cost_ns);
	return order_of(one->worst.start, other->worst.start) ?: strcmp(one->text, other->text);
}

void findings_sort(struct findings *findings)
{
	if (findings->list.count)
		qsort_r(findings->list.items, findings->list.count, sizeof(struct finding),
			by_weight, findings);
}

void finding_take_place(struct finding *finding, const struct stack_frame *frame, int64_t line)
{
	finding->cause_function = copy_text(frame->function);
	finding->cause_file = copy_text(frame->file);
	finding->cause_line = line;
}

char *finding_take_main_place(struct finding *finding, const struct profile *profile,
			      int64_t whole_ns)
{
	const struct place *place = profile->places.items;

	if (!place || !place_is_seen(place) || MAIN_PLACE_RATIO * place->ns < whole_ns)
		return copy_text("");

	AUTO_FREE char *where = frame_words(place->frame);

	finding_take_place(finding, place->frame, place->frame->line);
	return format_text(" %s show %.0f%% of that time in %s.",
			   place_is_sure(place) ? "Samples" : "A few samples",
			   100.0 * (double)least(place->ns, whole_ns) / (double)whole_ns, where);
}

/* The very last stacks may show none of the program's code: MPI's handler of a crash runs on a
 * stack of its own. */
static const struct stack_frame *last_own_stack(const struct findings *findings, int64_t process_id,
						int64_t tid, int64_t *seen_ns)
{
	AUTO_FINALIZE sqlite3_stmt *seen = database_prepare(
		findings->model->db,
		"SELECT stack_id, time FROM seen_stacks WHERE process_id = %lld AND tid = %lld "
		"ORDER BY time DESC",
		(long long)process_id, (long long)tid);

	for (int64_t latest_ns = INT64_MIN; database_step(seen) > 0;) {
		*seen_ns = sqlite3_column_int64(seen, 1);
		latest_ns = most(latest_ns, *seen_ns);
		if (latest_ns - *seen_ns > LOOK_BACK_NS)
			break;

		const struct stack_frame *stack =
			frames_find(findings->frames, sqlite3_column_int64(seen, 0));

		if (stack && stack->own)
			return stack;
	}
	return NULL;
}

char *finding_take_last_place(struct finding *finding, const struct findings *findings,
			      int64_t step)
{
	const struct model *model = findings->model;
	int64_t number = finding->cause_ranks.count ? *finding->cause_ranks.items : RECORD_NULL;
	const struct rank *rank = &model->ranks.items[model_rank(model, step, number)];
	const struct process *process = &model->processes.items[rank->main_process];
	int64_t tid =
		rank->main_thread ? model->threads.items[rank->main_thread].tid : process->pid;
	int64_t seen_ns;
	const struct stack_frame *stack = last_own_stack(findings, process->id, tid, &seen_ns);

	if (!stack)
		return copy_text("");

	AUTO_FREE char *path = path_words(stack);
	int64_t age_ns = most(0, process->life.end - seen_ns);

	finding_take_place(finding, stack->own, stack->own->line);
	return format_text(" Rank %lld was last seen in %s, %s before its record ends.",
			   (long long)number, path, words_duration(age_ns).text);
}

void finding_free(struct finding *finding)
{
	free(finding->kind);
	free(finding->ranks.items);
	free(finding->cause_ranks.items);
	free(finding->text);
	free(finding->advice);
	free(finding->query);
	free(finding->cause_function);
	free(finding->cause_file);
	free(finding->cause_from_stack);
	free(finding->cause_to_stack);
	free(finding->wait_stack);
	free(finding->excess.items);
	free(finding->shortenings.items);
}

void findings_free(struct findings *findings)
{
	vector_for_each(finding, &findings->list)
		finding_free(finding);
	free(findings->list.items);
	text_list_free(&findings->limits);
}
